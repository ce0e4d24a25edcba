"""Slow reference implementations, for the tests and the benchmark to compare with."""

import numpy as np

from lib.reinforcement import cart_pole

BOX_SHAPE = (3, 3, 6, 3)
BIN_EDGES = [[-0.8, 0.8], [-0.5, 0.5], np.radians([-6, -1, 0, 1, 6]), np.radians([-50, 50])]


def train_open_spiel_table(transitions, shape, discount, learning_rate):
    """Return OpenSpiel's Q-table after a list of (state, action, reward, next state)."""
    from open_spiel.python import rl_environment, rl_tools
    from open_spiel.python.algorithms import tabular_qlearner

    n_states, n_actions = shape
    epsilon = rl_tools.ConstantSchedule(1)
    agent = tabular_qlearner.QLearner(0, n_actions, learning_rate, epsilon, discount)
    for state, action, reward, next_state in transitions:
        agent._prev_info_state = str(state)
        agent._prev_action = action
        observation = {
            "info_state": [next_state],
            "legal_actions": [list(range(n_actions))],
            "current_player": 0,
        }
        agent.step(rl_environment.TimeStep(observation, [reward], [1], rl_environment.StepType.MID))
    return np.array(
        [[agent._q_values[str(s)][a] for a in range(n_actions)] for s in range(n_states)]
    )


def run_td_epoch(observations, rewards, weights, trace_decay, learning_rate, discount, update):
    """Return the weights after one epoch of TD(lambda), with each trace from its definition."""
    pending_update = 0
    for X, episode_rewards in zip(observations, rewards, strict=True):
        for t in range(len(X)):
            is_last = t + 1 == len(X)
            next_value = 0 if is_last else discount * X[t + 1] @ weights
            td_error = episode_rewards[t] + next_value - X[t] @ weights
            trace = (trace_decay * discount) ** np.arange(t, -1, -1) @ X[: t + 1]
            pending_update = pending_update + learning_rate * td_error * trace
            if update == "step" or (update == "episode" and is_last):
                weights = weights + pending_update
                pending_update = 0
    return weights + pending_update


def discretize_state(state):
    return tuple(
        np.searchsorted(edges, value, "right")
        for edges, value in zip(BIN_EDGES, state, strict=True)
    )


def train_actor_critic(max_trials, max_steps, draw_uniform):
    """Return the trial lengths, the actor and the critic. `draw_uniform()` supplies randomness."""
    actor = np.zeros(BOX_SHAPE)
    critic = np.zeros(BOX_SHAPE)
    lengths = []
    for _ in range(max_trials):
        actor_traces = np.zeros(BOX_SHAPE)
        critic_traces = np.zeros(BOX_SHAPE)
        state = cart_pole.INITIAL_STATE
        length = 0
        is_terminal = False
        while not is_terminal and length < max_steps:
            length += 1
            box = discretize_state(state)
            probability_right = 1 / (1 + np.exp(-np.clip(actor[box], -50, 50)))
            pushes_right = draw_uniform() < probability_right
            actor_traces[box] += 0.05 if pushes_right else -0.05
            critic_traces[box] += 0.2
            state = cart_pole.step(state, 10 if pushes_right else -10)
            is_terminal = abs(state[0]) > 2.4 or abs(state[2]) > np.radians(12)
            td_target = -1 if is_terminal else 0.95 * critic[discretize_state(state)]
            td_error = td_target - critic[box]
            actor += 1000 * td_error * actor_traces
            critic += 0.5 * td_error * critic_traces
            actor_traces *= 0.9
            critic_traces *= 0.8
        lengths.append(length)
        if not is_terminal:
            break
    return lengths, actor, critic
