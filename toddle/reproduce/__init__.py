"""The papers' experiments. Each is a module with ``run(options: Options) -> Report``."""

EXPERIMENTS = {
    "convergence": "toddle.reproduce.convergence",
    "unknown-order": "toddle.reproduce.unknown_order",
    "tracking": "toddle.reproduce.tracking",
    "teacher": "toddle.reproduce.teacher",
    "second-robot": "toddle.reproduce.second_robot",
    "letters": "toddle.reproduce.letters",
    "horse": "toddle.reproduce.horse",
    "receptionist": "toddle.reproduce.receptionist",
}
