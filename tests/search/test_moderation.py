"""Several moderators at once: their verdicts, and the pairs that they are dealt."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from qindex import Index
from qindex.search import dealing
from qindex.search.moderation import ConflictError
from tests import tiny

QUESTIONS = [form.format(dish) for dish in tiny.DISHES for form in tiny.HOW]
PAIR = "أين تقع فاس؟", "أين مدينة فاس؟"


@pytest.fixture
def index(model, place):
    with Index.build(QUESTIONS, place, model=model) as index:
        yield index


def standing(index):
    return [(record.duplicate, record.moderator) for record in index.moderation.records()]


def scanned(index, kind):
    """The counts, once no more pairs are wanted."""
    dealer = index.moderation.dealer
    while (progress := dealer.deal(kind, "scanner").progress).wants_scan:
        dealer.scan(kind)
    dealer.release("scanner")
    return progress


def judge(index, pair, duplicate):
    index.moderation.change(pair.id, (pair.first.asked, pair.second.asked), duplicate, "Ali")


def offered(index, kind):
    """What the released way of paging through the review gives."""
    pairs, start = set(), 0
    while start is not None:
        page = index.review(kind, start)
        pairs |= {frozenset((pair.first.id, pair.second.id)) for pair in page.pairs}
        start = page.next
    return pairs


def test_another_s_verdict_is_overruled_only_knowingly_and_undo_brings_it_back(index):
    moderation = index.moderation
    hers = moderation.change("1", PAIR, True, "Sara")
    assert moderation.change("2", PAIR[::-1], True, "Ali") == hers
    assert moderation.undo("2", PAIR) == hers
    for said in (False, None):
        with pytest.raises(ConflictError) as refusal:
            moderation.change("3", ("أَين تقع فاس", PAIR[1]), said, "Ali")
        assert refusal.value.standing == hers

    moderation.change("3", PAIR, False, "Ali", replaces=hers.id)
    assert (standing(index), index.compare(*PAIR).duplicate) == ([(False, "Ali")], False)
    with pytest.raises(ConflictError):
        moderation.undo("1", PAIR)
    assert moderation.undo("3", PAIR) == hers

    assert moderation.change("4", PAIR, None, "Ali", replaces=hers.id) is None
    assert moderation.undo("4", PAIR) == hers
    assert moderation.undo("1", PAIR) is None


def test_a_change_is_made_once_in_whatever_order_its_requests_come(index):
    moderation = index.moderation
    moderation.undo("overtaken", PAIR)
    assert moderation.change("overtaken", PAIR, True, "Ali") is None

    assert moderation.change("1", PAIR, True, "Ali") == moderation.change("1", PAIR, True, "Ali")
    moderation.undo("1", PAIR)
    assert moderation.change("1", PAIR, True, "Ali") is None
    hers = moderation.change("2", PAIR, True, "Sara")
    assert moderation.undo("1", PAIR) == hers

    index.clear_verdict(*PAIR)
    assert moderation.undo("2", PAIR) is None


def test_who_and_when_outlast_a_copy_a_rebuild_and_an_import(index, place, model, cli):
    hers = index.moderation.change("1", PAIR, True, "سارة")
    index.set_verdict(*PAIR, True)
    assert index.copy("copied").moderation.records() == [hers]
    with Index.build(PAIR, place, model=model, replace=True) as rebuilt:
        assert rebuilt.moderation.records() == [hers]
    day, minute = hers.judged[:10], hers.judged[11:16]
    assert f"duplicate  {day} {minute} UTC  by سارة\n" in cli("verdicts", "--index", place).stdout
    index.set_verdict(*PAIR, False)
    assert standing(index) == [(False, None)]


def test_verdicts_are_found_by_their_words_and_their_moderator(index):
    index.moderation.change("1", PAIR, True, "Sara")
    index.moderation.change("2", QUESTIONS[:2], True, "Ali")
    found = {words: index.moderation.records(words) for words in ("فَاس اين", "ali", "ali فاس")}
    assert [[record.id for record in each] for each in found.values()] == [["1"], ["2"], []]


@pytest.mark.parametrize("kind", ["doubtful", "groups"])
def test_moderators_on_two_servers_are_dealt_every_pair_once(index, place, kind, monkeypatch):
    monkeypatch.setattr("qindex.search.review._SEEDS", 8)
    wanted = offered(index, kind)

    def work(name):
        seen = []
        with Index.open(place) as own:
            dealer = own.moderation.dealer
            while (hand := dealer.deal(kind, name)).pairs or hand.progress.wants_scan:
                dealer.scan(kind)
                for pair in hand.pairs:
                    seen.append(frozenset((pair.first.id, pair.second.id)))
                    dealer.skip(pair.id)
        return seen

    with ThreadPoolExecutor() as pool:
        hers, his = pool.map(work, ["Sara", "Ali"])
    assert len(wanted) > 2 * dealing.HAND
    assert (len(hers + his), set(hers + his)) == (len(wanted), wanted)
    assert scanned(index, kind) == dealing.Progress(0, len(wanted), 0, 1.0, False)
    index.moderation.dealer.unskip_all(kind)
    assert scanned(index, kind).left == len(wanted)


def test_a_hand_is_held_until_it_is_released_or_lapses(index, monkeypatch):
    dealer = index.moderation.dealer
    scanned(index, "groups")
    hers, his = (dealer.deal("groups", name).pairs for name in ("Sara", "Ali"))
    assert not {pair.id for pair in hers} & {pair.id for pair in his}
    dealer.release("Sara")
    assert dealer.deal("groups", "Ali", [pair.id for pair in his]).pairs == his
    monkeypatch.setattr(dealing, "HELD_SECONDS", 0)
    assert dealer.deal("groups", "Omar").pairs == hers
    assert dealer.deal("groups", "Huda").pairs == hers


def test_the_counts_say_how_much_has_been_looked_through(index, monkeypatch):
    monkeypatch.setattr("qindex.search.review._SEEDS", 4)
    with monkeypatch.context() as patch:
        patch.setattr(dealing, "AHEAD", 1)
        early = scanned(index, "groups")
    whole = scanned(index, "groups")
    assert 0 < early.scanned < whole.scanned == 1
    assert 0 < early.left < whole.left == len(offered(index, "groups"))


def test_nothing_is_left_only_once_the_groups_that_verdicts_split_are_judged_too(model, place):
    with Index.build(QUESTIONS[: len(tiny.HOW)], place, model=model) as index:
        at_first = scanned(index, "groups").left
        while scanned(index, "groups").left:
            for pair in index.moderation.dealer.deal("groups", "scanner").pairs:
                judge(index, pair, False)
        assert not offered(index, "groups")
        assert scanned(index, "groups").judged > at_first

        index.clear_verdict(*index.verdicts()[0][:2])
        assert scanned(index, "groups").left == 1


def test_no_pair_is_dealt_whose_question_has_changed_or_gone(index, place, model):
    dealer = index.moderation.dealer
    scanned(index, "groups")
    edited, removed, _ = dealer.deal("groups", "Ali").pairs
    index.add([{"id": edited.second.id, "question": f"{edited.second.question} في البيت"}])
    index.remove(removed.second.id)
    assert not {edited.id, removed.id} & {pair.id for pair in dealer.deal("groups", "Ali").pairs}
    Index.build(PAIR[:1], place, model=model, replace=True).close()
    assert scanned(index, "groups") == dealing.Progress(0, 0, 0, 1.0, False)
