# RL Zoo settings for stock PPO. From the top of the checkout, with rl_zoo3 installed:
#   python -m rl_zoo3.train --algo ppo --env BrokerageRL-twobit-v1 --gym-packages brokerage_gym -conf train/zoo.yml
BrokerageRL-twobit-v1: &shared
  policy: MlpPolicy
  policy_kwargs: dict(activation_fn=nn.ReLU, log_std_init=-1.5)
  normalize: dict(norm_obs=False, norm_reward=True)
  n_timesteps: !!float 5e6
  n_envs: 256
  n_steps: 64
  batch_size: 1024
  n_epochs: 1
  gamma: 0.8
  gae_lambda: 0.8
  learning_rate: lin_2e-3

BrokerageRL-full-v1:
  <<: *shared
  gamma: 0.0

# The guided game.
BrokerageRL-twobit-v0: &guided
  policy: brokerage_gym.sb3.OffsetPolicy
  n_timesteps: !!float 1e6
  n_envs: 64
  n_steps: 128
  batch_size: 2048
  n_epochs: 2
  gamma: 0.0
  learning_rate: lin_1e-3

BrokerageRL-full-v0: *guided
