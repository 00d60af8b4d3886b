"""Polylines in millimetres: arrays of shape (points, 3)."""

import numpy as np
import scipy


def arc_lengths_mm(points_mm: np.ndarray) -> np.ndarray:
    """The distance along the line to each of its points."""
    return np.r_[0.0, np.linalg.norm(np.diff(points_mm, axis=0), axis=1).cumsum()]


def points_at(points_mm: np.ndarray, along_mm: np.ndarray | np.floating | float) -> np.ndarray:
    """The points at the given distances along the line."""
    known_mm = arc_lengths_mm(points_mm)
    return np.stack([np.interp(along_mm, known_mm, axis) for axis in points_mm.T], axis=-1)


def resample(points_mm: np.ndarray, step_mm: float) -> np.ndarray:
    """The same line, with both its ends, through evenly spaced points at most `step_mm` apart."""
    length_mm = arc_lengths_mm(points_mm)[-1]
    return points_at(points_mm, np.linspace(0, length_mm, int(np.ceil(length_mm / step_mm)) + 1))


def spline(knots_mm: np.ndarray, step_mm: float) -> np.ndarray:
    """A smooth line through a few points."""
    along_mm = arc_lengths_mm(knots_mm)
    line = scipy.interpolate.CubicSpline(along_mm, knots_mm)
    return resample(line(np.linspace(0, along_mm[-1], 20 * len(knots_mm))), step_mm)


def smooth(points_mm: np.ndarray, sigma_points: float) -> np.ndarray:
    """An evenly sampled line after Gaussian smoothing. Its ends stay where they are."""
    margin = int(4 * sigma_points) + 1
    mirrored = np.pad(np.asarray(points_mm, float), ((margin, margin), (0, 0)), mode="reflect", reflect_type="odd")
    return scipy.ndimage.gaussian_filter1d(mirrored, sigma_points, axis=0)[margin:-margin]


def stretches(flags: np.ndarray) -> np.ndarray:
    """The (start, stop) indices of each unbroken stretch of true values, shape (stretches, 2)."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def tangents(points_mm: np.ndarray) -> np.ndarray:
    """The line's direction at each of its points. Where it turns right back, any direction."""
    steps_mm = np.gradient(points_mm, axis=0) + 1e-12
    return steps_mm / np.linalg.norm(steps_mm, axis=1, keepdims=True)


def untwisted_normals(directions: np.ndarray) -> np.ndarray:
    """A unit normal to each of a line's unit tangents, carried from one to the next without twisting."""
    first = np.cross(directions, np.eye(3)[abs(directions).argmin(axis=1)])
    first /= np.linalg.norm(first, axis=1, keepdims=True)
    second = np.cross(directions, first)
    twists = np.arctan2((first[:-1] * second[1:]).sum(axis=1), (first[:-1] * first[1:]).sum(axis=1))
    angles = np.r_[0, twists.cumsum()][:, None]
    return first * np.cos(angles) + second * np.sin(angles)
