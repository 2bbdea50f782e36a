import sys

from brokerage_gym.cli import main

if __name__ == "__main__":
    sys.exit(main())
