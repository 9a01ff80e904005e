"""Where the book treats each of the paper's claims, and which claims its figures and tables rest on."""

# By chapter: each claim that it shows, and the claim in a few words.
CHAPTERS = {
    "21-one-step": {
        "quotient-bits": "A large world can need few bits",
        "rd-closed-form": "Blahut-Arimoto meets the closed form",
        "rd-deterministic": "Codes without coins lie above the rate-distortion curve",
    },
    "22-compatibility": {
        "gap-staircase": "Two bits in the first gap, and one in the second",
        "rereveal-profile": "A cue that is shown again need not be kept",
    },
    "23-three-histories": {"three-histories": "The minimum for three histories lies between the bounds"},
    "25-distortion": {"recurrent-rd-bound": "Memory over time can cost more than one step's bound"},
    "26-certificates": {"corridor-exact": "The corridor needs two bits, then one, whatever the wind"},
    "27-future-sufficiency": {"future-sufficiency": "Future sufficiency is compatibility"},
    "28-toys": {
        "reveal-profile": "The reveal toy needs each bit once it is out of view",
        "stochastic-quotient": "States with one action law can share a code",
        "a2-flagged": "The solver notices an expert who knows more than it sees",
    },
    "29-benchmarks": {
        "chain-requirement": "The memory chain needs the same bits at every delay",
        "tmaze-requirement": "The T-maze needs one bit at every length",
    },
    "33-learning-the-toys": {
        "toy-recovery": "Learning finds the staircase, until a high price collapses the code",
        "toy-finite-sample": "On a sample, a higher price removes surplus, and then sufficiency",
        "toy-carriers": "A continuous carrier overstates memory, and a bypass understates it",
        "toy-interventions": "A scaffold helps a little, and refinement does not",
    },
    "34-too-little-and-too-much": {
        "stochastic-learning": "Any price loses a stochastic expert's quotient",
        "rereveal-open-loop": "An open-loop target keeps a cue that will be shown again",
    },
    "35-signpost-corridor": {
        "corridor-rates": "A longer sign leaves the code at two bits",
        "corridor-distance": "Plain learning fails with distance, and a scaffold does not",
        "corridor-drift": "Codes for behavior drop the wind, and inverse models keep it",
        "corridor-controls": "More codes help identification, but not an inverse model",
    },
    "36-cue-corridor": {"cue-corridor": "A longer corridor is harder to learn"},
    "38-learning-the-benchmarks": {
        "community-match": "On the benchmarks, sufficient codes hold the certified bits",
        "community-query-surplus": "At the query, codes keep bits that have expired",
        "tmaze-horizon": "A wide GRU outlasts the code in the T-maze, and narrow ones fail",
    },
    "41-the-arm": {
        "arm-requirements": "The arm's recordings give the stated requirements",
        "binner-agreement": "The binner reads held-out episodes correctly",
        "no-leaks": "Neither the sensors nor the body give the cue away",
    },
    "42-more-modes": {
        "task-a-flat": "On Task A the code stays empty as the modes multiply",
        "readout2-flat": "On Readout-2 the code stays at two bits",
        "identification-grows": "A code that identifies the world grows with it",
        "separate-carrier": "A separate carrier for identification restores success",
        "inverse-insufficient": "An inverse model alone never learns the memory",
        "large-modes": "Shown the whole mode, a code keeps two bits but is harder to learn",
    },
    "43-anticipation": {
        "aprime-staircase": "Supervised codes carry two bits, then one",
        "plain-trajectories": "Plain training sometimes passes, and failures can look frugal",
    },
    "44-audits": {
        "estimator-controls": "The estimator, the threshold and the bins change little",
        "gate-sensitivity": "The relaxed gate passes runs that the full gate rejects",
        "injected-leak": "A planted leak raises success, and a low rate does not reveal it",
        "fresh-recordings": "The main verdicts hold on another recording",
    },
    "51-delay": {
        "delay-hurts": "A longer delay makes the memory harder to learn",
        "teacher-state": "A teacher's state, a curriculum and longer training do not help",
    },
    "52-forecasting": {
        "forecast-acquisition": "Forecasts find the memory without knowing the events",
        "sparse-supervision": "Supervising some of the steps is enough",
        "cheap-teachers": "A brief teacher, or none, is enough",
        "codebook-slack": "Three bits are learned only with codes to spare",
        "four-bit-join": "Four bits are seldom learned",
        "strict-read-side": "A code that sees only symbols learns the memory from forecasts",
    },
    "53-surplus": {
        "annealing-surplus": "Forecasts leave a surplus, which annealing removes",
        "rate-fidelity": "A higher price trades success for bits",
    },
    "54-pixels": {
        "pixel-timing": "A picture taken after the action leaks the cue",
        "pixels": "From pixels, only forecasts find the memory",
    },
    "55-weighing": {"weighing": "A weighed mass is remembered, yet the task still fails"},
    "56-costs": {"carrier-cost": "Attention's storage grows with the history, and a code's does not"},
}
TITLES = {claim: title for claims in CHAPTERS.values() for claim, title in claims.items()}
CHAPTER_OF = {claim: chapter for chapter, claims in CHAPTERS.items() for claim in claims}

EXHIBITS = {
    "Figure 1": ["arm-requirements"],
    "Figure 2": ["task-a-flat", "readout2-flat", "identification-grows", "community-match"],
    "Figure 3": ["aprime-staircase", "strict-read-side"],
    "Figure 4": ["rd-closed-form", "rd-deterministic"],
    "Figure 5": ["identification-grows", "task-a-flat"],
    "Figure 6": ["corridor-rates", "corridor-distance", "corridor-drift"],
    "Figure 7": ["plain-trajectories"],
    "Figure 8": ["rate-fidelity"],
    "Figure 9": ["large-modes"],
    "Figure 10": ["chain-requirement", "tmaze-requirement", "community-match"],
    "Table 1": ["forecast-acquisition"],
    "Table 2": ["pixels"],
    "Table 6": ["strict-read-side"],
    "Table 8": ["carrier-cost"],
    "Table 9": ["cheap-teachers"],
    "Table 11": ["task-a-flat", "identification-grows"],
    "Table 12": ["readout2-flat", "codebook-slack"],
    "Table 13": ["separate-carrier"],
    "Table 14": ["forecast-acquisition"],
    "Table 15": ["pixels"],
    "Table 18": ["pixels"],
    "Table 19": ["cue-corridor"],
    "Table 20": ["weighing"],
    "Table 21": ["tmaze-horizon"],
    "Table 22": ["community-match", "community-query-surplus"],
    "Table 23": [],  # A survey, which claims no result.
}
