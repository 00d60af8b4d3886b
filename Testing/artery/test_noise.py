from dataclasses import replace

import numpy as np
import pytest

from colonkit.artery.analysis import ArteryAnalysis
from colonkit.artery.hessian import FINE_MM, fine_image
from colonkit.artery.noise import blur_for_noise_mm, noise_hu
from Testing.artery.phantoms import phantom, tube


def noisy(scanner_noise_hu):
    return phantom(tube((38, 38, 1), (38, 38, 89), radius_mm=1.0), noise_hu=scanner_noise_hu)


@pytest.mark.parametrize("scanner_noise_hu", [0, 18, 32])
def test_the_noise_that_the_forests_learned_on_is_left(scanner_noise_hu):
    assert blur_for_noise_mm(noisy(scanner_noise_hu)) == FINE_MM


@pytest.mark.parametrize("scanner_noise_hu", [55, 70])
def test_more_noise_is_brought_down_to_that(scanner_noise_hu):
    scan, usual = (noisy(noise) for noise in (scanner_noise_hu, 32))
    left_hu = noise_hu(fine_image(scan, np.full(3, 20), 48, blur_for_noise_mm(scan)))
    assert left_hu == pytest.approx(noise_hu(fine_image(usual, np.full(3, 20), 48)), rel=0.2)


def test_cubes_of_air_are_passed_over():
    scan = noisy(60)
    mostly_air = replace(scan, hu=np.where(np.arange(scan.hu.shape[2]) > 52, -1000, scan.hu))
    assert blur_for_noise_mm(mostly_air) > 0.7
    assert blur_for_noise_mm(replace(scan, hu=np.full_like(scan.hu, -1000))) == FINE_MM


def test_heavy_noise_is_not_taken_for_vessels(model):
    found = ArteryAnalysis(noisy(55), model).candidates((1, 1, 1))
    is_on = np.linalg.norm(found.points_mm[found.likelihood > 0.5, :2] - 38, axis=1) < 2
    assert is_on.sum() > max(30, 2 * (~is_on).sum())
