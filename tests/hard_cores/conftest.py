import os


def pytest_generate_tests(metafunc):
    """One seed, or as many as AGEDEPTH_SEEDS asks for."""
    if "seed" in metafunc.fixturenames:
        metafunc.parametrize("seed", range(1, 1 + int(os.environ.get("AGEDEPTH_SEEDS", 1))))
