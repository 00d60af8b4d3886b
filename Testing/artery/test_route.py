import numpy as np
import pytest
from scipy.spatial import KDTree

from colonkit.artery.cues import CUES
from colonkit.artery.prune import offshoots, without_feeders
from colonkit.artery.route import best_route, link
from colonkit.artery.shortcuts import without_shortcuts
from colonkit.artery.tree import Tree
from colonkit.curves import resample

SMA, FLEXURE, IMA = (0, 0, 0), (100, 0, 60), (100, 0, -100)
TRANSVERSE, DESCENDING = [SMA, (40, 0, -50), FLEXURE], [FLEXURE, (140, 0, -20), IMA]
RIGHT_ARCADE = [SMA, (-20, 0, -70)]
SAG = [SMA, (10, 0, -110), (45, 0, -110), FLEXURE]


def solve(*tracks, waypoints=(SMA, FLEXURE, IMA), avoid=(), strengths_hu=0):
    """Each track is its knots and its confidence."""
    lines = [resample(np.array(knots, float), 1.4) for knots, _ in tracks]
    sizes = [len(line) for line in lines]
    firsts = np.repeat(np.cumsum([0, *sizes[:-1]]), sizes)
    count, confidence = sum(sizes), np.repeat([value for _, value in tracks], sizes)
    parents = np.where(firsts == np.arange(count), -1, np.arange(count) - 1)
    cues = np.outer(np.repeat(np.broadcast_to(strengths_hu, len(sizes)), sizes), np.equal(CUES, "vesselness"))
    tree = Tree(np.concatenate(lines), parents, firsts, np.ones(count), cues * 1.0, np.zeros((count, 3)))
    links = link(tree, confidence, np.array(waypoints, float), np.reshape(avoid, (-1, 3)))
    route = without_shortcuts(links, best_route(links)).route
    return tree, links, without_feeders(tree, links, route)


def passes(solution, point_mm):
    _, links, arcade = solution
    return KDTree(links.points_mm[arcade]).query(point_mm)[0] < 4


def test_the_long_confident_arcade_beats_a_short_feeder():
    solution = solve((TRANSVERSE, 0.6), (DESCENDING, 0.6), ([SMA, FLEXURE], 0.1))
    assert passes(solution, (40, 0, -50))
    assert not passes(solution, (50, 0, 30))


@pytest.mark.parametrize(("across", "is_sag_kept"), [(0.15, True), (0.9, False)])
def test_a_deep_sag_beats_a_cheaper_way_across_it_unless_that_looks_far_more_like_the_arcade(across, is_sag_kept):
    solution = solve((SAG, 0.4), (DESCENDING, 0.6), ([SMA, FLEXURE], across))
    _, links, _ = solution
    assert not passes((None, links, best_route(links)), SAG[1])
    assert passes(solution, SAG[1]) == is_sag_kept


def test_a_shortcut_that_is_pieced_together_from_likely_vessels_loses_to_the_whole_sag():
    pieces = [SMA, (25, 0, 15)], [(31, 0, 19), (60, 0, 36)], [(66, 0, 40), FLEXURE]
    assert passes(solve((SAG, 0.4), (DESCENDING, 0.6), *((piece, 0.4) for piece in pieces)), SAG[1])


def test_no_rival_borrows_the_other_leg():
    round_about = [SMA, (0, 0, -100), IMA]
    solution = solve(([SMA, FLEXURE], 0.2), ([FLEXURE, IMA], 0.9), (round_about, 0.5))
    assert passes(solution, (50, 0, 30))
    assert not passes(solution, round_about[1])


def test_points_to_pass_and_to_avoid_each_turn_the_route():
    tracks = (TRANSVERSE, 0.6), (DESCENDING, 0.6), ([FLEXURE, IMA], 0.3)
    assert passes(solve(*tracks), (140, 0, -20))
    assert passes(solve(*tracks, waypoints=(SMA, FLEXURE, IMA, (100, 0, -20))), (100, 0, -60))
    assert not passes(solve(*tracks, avoid=[(140, 0, -20)]), (140, 0, -20))


def test_a_feeder_is_kept_if_a_point_to_pass_lies_on_it():
    tracks = (TRANSVERSE, 0.7), (DESCENDING, 0.7), (RIGHT_ARCADE, 0.7), ([(-40, 0, 0), SMA], 0.02)
    seeds = (-40, 0, 0), FLEXURE, IMA
    assert not passes(solve(*tracks, waypoints=seeds), (-30, 0, 0))
    assert passes(solve(*tracks, waypoints=(*seeds, (-20, 0, 0))), (-30, 0, 0))


def test_seeds_on_feeders_are_followed_to_the_arcade_and_the_feeders_dropped():
    feeders = ([(-40, 0, 0), SMA], 0.02), ([(100, 40, 60), FLEXURE], 0.02)
    arcade = (RIGHT_ARCADE, 0.7), (TRANSVERSE, 0.7), (DESCENDING, 0.7)
    solution = solve(*arcade, *feeders, waypoints=((-40, 0, 0), (100, 40, 60), IMA))
    assert all(passes(solution, point) for point in (SMA, FLEXURE, (40, 0, -50)))
    assert not any(passes(solution, point) for point in ((-25, 0, 0), (100, 20, 60)))


def test_a_gap_at_the_flexure_does_not_cost_the_arcade_on_either_side():
    arc_of_riolan = [(40, 0, -50), (120, 0, 20)]
    solution = solve(([SMA, (40, 0, -50), (76, 0, 16)], 0.7), (DESCENDING, 0.7), (arc_of_riolan, 0.35))
    assert all(passes(solution, point) for point in ((73, 0, 10), FLEXURE, (110, 0, 40)))


def test_confidence_falls_away_from_the_arcade_and_its_continuation_is_offered():
    twig = ([(140, 0, -20), (160, 0, -20)], 0.1), ([(160, 0, -20), (180, 0, -20)], 0.9)
    tree, links, arcade = solve((TRANSVERSE, 0.7), (DESCENDING, 0.7), ([IMA, (60, 0, -130)], 0.7), *twig)
    rest = offshoots(tree, links, arcade)
    assert rest.confidence[-1] == 0.1
    assert len(rest.beyond[0]) == 0
    assert np.allclose(tree.points_mm[rest.beyond[1][-1]], (60, 0, -130))


def test_of_two_ways_one_that_outshines_the_seeds_is_a_feeder():
    tracks = (TRANSVERSE, 0.5), (DESCENDING, 0.6), ([(2, 2, 0), (40, 50, -10), (98, 2, 60)], 0.7)
    assert not passes(solve(*tracks, strengths_hu=(30, 30, 30)), TRANSVERSE[1])
    assert passes(solve(*tracks, strengths_hu=(30, 30, 90)), TRANSVERSE[1])


def test_suspicion_lies_where_another_way_is_as_good():
    def by_leg(*rivals):
        _, links, _ = solve((TRANSVERSE, 0.6), (DESCENDING, 0.6), *rivals)
        route, suspicion = without_shortcuts(links, best_route(links))
        return np.add.reduceat(suspicion, [0, np.linalg.norm(links.points_mm[route] - FLEXURE, axis=1).argmin()])

    assert by_leg().max() < 0.5
    transverse, descending = by_leg(([FLEXURE, (100, 40, -20), IMA], 0.6))
    assert transverse < 1 < 2.5 < descending
