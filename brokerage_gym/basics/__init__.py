"""What every layer needs: argument checks, compilation and seeding."""
