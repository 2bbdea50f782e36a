# RL Zoo settings for PPO. From the top of the checkout, with rl_zoo3 installed:
#   python -m rl_zoo3.train --algo ppo --env BrokerageRL-twobit-v0 --gym-packages brokerage_gym -conf train/zoo.yml
BrokerageRL-twobit-v0: &shared
  policy: brokerage_gym.sb3.OffsetPolicy
  n_timesteps: !!float 1e6
  n_envs: 64
  n_steps: 128
  batch_size: 2048
  n_epochs: 2
  gamma: 0.0
  learning_rate: lin_1e-3

BrokerageRL-full-v0: *shared
