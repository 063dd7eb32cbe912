"""The paper's experiments on real recordings and photographs, in small. The targets are in benchmarks/."""

import numpy as np
import pytest

from benchmarks import sail_commands, sail_reward
from bus import loop
from protocols.errors import ToddleError
from toddle.media.sound import read_sound
from toddle.reproduce import horse, receptionist, trials
from toddle.reproduce.experiment import Options


def linked(folder, paths):
    for path in paths:
        link = folder.joinpath(*path.parts[-3:])
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(path)
    return folder


def test_the_horse_obeys_strangers_through_the_command_line(data):
    voices = horse.read_voices(data)
    teachers, strangers = ["m01", "w01", "b01", "g01"], ["m07", "w07", "b07", "g07"]
    rides = horse.ride(voices, teachers, strangers, horse.FOUR, 0, sail_commands.examine)
    assert np.mean([ride.obeyed for ride in rides]) > 0.85
    assert not any(ride.strayed for ride in rides)


def test_the_horse_prints_the_papers_table(data, tmp_path):
    party = [path for who in ("m01", "m03", "m07", "w01", "g01") for path in data.glob(f"vowels/*/{who}_*")]
    report = horse.run(Options(linked(tmp_path, party), runs=1))
    assert report.columns[2:] == ["Man 1", "Man 2", "Man 3", "Lady", "Girl"]
    assert [row[1] for row in report.rows] == ["left", "right", "faster", "slower"]
    assert [cell for row in report.rows for cell in row[2:]].count("100%") >= 17


def test_the_receptionist_answers_both_questions(data, tmp_path):
    folder = linked(tmp_path, [*data.glob("faces/s0[1-6]/*"), *data.glob("digits/*/*_0?.wav")])
    report = receptionist.run(Options(folder, runs=1))
    assert all(float(row[1].rstrip("%")) >= 90 for row in report.rows)


@pytest.mark.parametrize("experiment", [horse, receptionist])
def test_missing_data_is_named(experiment, tmp_path):
    for folder in (None, tmp_path):
        with pytest.raises(ToddleError, match=r"--data|expected folders"):
            experiment.run(Options(folder))


def test_reward_teaches_over_the_real_bus(data, tmp_path):
    words = trials.some_words(data, 4, seed=1)
    taught, asked = ([[read_sound(path) for path in word[half][:6]] for word in words] for half in (0, 1))
    outcome = loop.run(sail_reward.train(tmp_path, taught, asked, seed=1, count=50))
    assert outcome.obeyed > 0.8 and outcome.others > 0.8
    assert outcome.trials_to_correct
