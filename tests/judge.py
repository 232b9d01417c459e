"""Judge each sentence of an explanation, as its JSON has it, against a run in plain clipspy.

A sentence that fits none of the forms here counts as false.
"""

import re
from collections import Counter

from watched import normal, read, words_in, write

FACT = r"(?:\(.*?\)|\[\S+\] of \S+(?: \(.*?\))?)"
RULE = r"\S+"
ENDS = "retracted|changed|deleted|took away the support of"
IMPURE = {"random", "gensym", "gensym*", "read", "readline", "printout", "println", "bind"}
UNKNOWN = "the reason is unknown"
_forms = []


def form(kind, pattern):
    """Register the check of one kind of reason. It gets the pattern's groups."""

    def register(check):
        _forms.append((kind, re.compile(pattern, re.DOTALL), check))
        return check

    return register


class Judge:
    def __init__(self, watched):
        self.watched = watched
        self.checked = Counter()
        self.false = []

    def explanation(self, document):
        self.firings(document["fired"])
        for miss in document["not_fired"]:
            self._judge(miss, Case(self, miss, is_plain=True).not_fired)
        for miss in document["too_early"]:
            self._judge(miss, Case(self, miss).reason, miss["reason"])
        answer = document["why_not"]
        for miss in answer.get("would_choose", ()) if answer else ():
            self._judge(miss, Case(self, miss, move=answer["move"]).whole)
        if answer and "obstacles" in answer:
            self._judge(answer["verdict"], self.verdict, answer)
            for miss in answer["obstacles"]:
                self._judge(miss, Case(self, miss).whole)
            self._judge(answer, self.needs, answer["obstacles"])

    def _judge(self, said, check, *arguments):
        try:
            check(*arguments)
        except AssertionError as error:
            self.false.append((said, error))

    def firings(self, fired):
        """They are checked once for a program, since every explanation of it has the same."""
        for firing in () if self.checked["firing"] else fired:
            self._judge(firing, self._firing, firing)

    def _firing(self, firing):
        self.checked["firing"] += 1
        real = self.watched.firings[firing["number"] - 1]
        assert real.rule == firing["rule"]
        origins = [(event.what, event.firing or None) for event in real.facts]
        assert all(
            (normal(fact), maker) in origins
            for fact, maker in zip(firing["facts"], firing["made_by"])
        ), origins

    def verdict(self, answer):
        watched = self.watched
        pattern = read(answer["move"])[0]
        made = watched.ever_matching(pattern)
        standing = [event for event in made if watched.end_of(event) is None]
        assert answer["holds"] == bool(standing)
        for sentence in re.split(
            r"(?<=\.) (?=[^\s\d])(?=(?:[^\"]*\"[^\"]*\")*[^\"]*$)", answer["verdict"]
        ):
            self.checked["verdict"] += 1
            sentence = sentence.removesuffix(".")
            if said := re.fullmatch("It was never (?:asserted|made), (though|and no).*", sentence):
                assert not made, made
                direct = [each for each in answer["obstacles"] if not each["needed_for"]]
                assert bool(direct) == (said[1] == "though")
            elif said := re.fullmatch(r"There (?:is|are) ([\d,]+) more such facts?", sentence):
                assert int(said[1].replace(",", "")) < len(standing or made)
            else:
                sentence, _, lapsed = sentence.partition("; that rule's ")
                sentence = sentence.replace("took away its support", "took away the support of it")
                said = re.fullmatch(rf"(.*?)(?:, but ({RULE}) ({ENDS}) it)?", sentence, re.DOTALL)
                events = [each for each in Case.origins(watched, said[1]) if each in made]
                ends = [watched.end_of(each) for each in events]
                if said[2]:
                    assert any(end and Case.is_end(watched, end, *said.group(2, 3)) for end in ends)
                else:
                    assert None in ends
                if lapsed:
                    self.lapsed(events[-1], lapsed.removesuffix(" no longer holds"))

    def lapsed(self, event, condition):
        """At the end, the conditions up to this one no longer hold for the facts of a firing."""
        self.checked["lapsed"] += 1
        watched = self.watched
        firing = watched.firings[event.firing - 1]
        case = Case(self, {"rule": firing.rule, "condition": "", "bindings": {}})
        indexes = [n for n, (_, c) in enumerate(case.rule.conditions) if c == read(condition)[0]]
        then = case.moment_before(event.firing)
        case.start = 0
        held = case.held(indexes[-1] + 1)
        own = {each.what for each in firing.facts}
        old = [
            k for k in held[then] if {watched.made(e, then).what for e in k if e[0] == "f"} <= own
        ]
        last = len(watched.agendas) - 1

        def versions(keys, moment):
            return [watched.made(key, moment).what for key in keys]

        now = [versions(keys, last) for keys in held.get(last, ())]
        assert any(now.count(versions(keys, then)) < old.count(keys) for keys in old)

    def needs(self, obstacles):
        names = [(each["rule"], each["file"], each["comment"]) for each in obstacles]
        if len({rule.name for rule in self.watched.rules}) == len(self.watched.rules):
            assert len(set(names)) == len(names), "a rule is named twice"
        for index, miss in enumerate(obstacles):
            if miss["needed_for"]:
                self.checked["needs"] += 1
                rule, what = re.fullmatch(
                    r"(\S+) (?:needs|could use|reads) (.*)", miss["needed_for"], re.DOTALL
                ).groups()
                needers = [each for each in obstacles[:index] if each["rule"] == rule]
                name = read(what)[0][0] if what[0] == "(" else what.split()[-1]
                assert any(
                    name in f"{each['condition']} {each['reason']} {each['bindings']}"
                    for each in needers
                )


class Case:
    """What is said of one rule."""

    def __init__(self, judge, miss, is_plain=False, move=None):
        self.judge, self.miss, self.is_plain, self.move = judge, miss, is_plain, move
        self.watched = watched = judge.watched
        self.start = watched.start
        self.has_matched = False  # Whether the sentence says that the whole rule did.
        named = (rule for rule in reversed(watched.rules) if rule.name == miss["rule"])
        places = [(rule, index) for rule in named for index in self._indexes(rule)]
        if not places:
            raise LookupError(f"no rule has the condition: {miss}")
        self.rule, self.index = places[0]
        self.firings = [
            number
            for number, firing in enumerate(watched.firings, 1)
            if firing.rule == self.rule.name and number > watched.firings_before[self.start]
        ]

    def _indexes(self, rule):
        if not self.miss["condition"]:
            return [None]
        said = read(self.miss["condition"])
        said = said[0] if len(said) > 1 else "", said[-1]
        return [index for index, each in enumerate(rule.conditions) if each == said]

    def not_fired(self):
        assert (
            not self.firings or len([r for r in self.watched.rules if r.name == self.rule.name]) > 1
        )
        self.whole()

    def whole(self):
        self.reason(self.miss["reason"])
        for fact in self.miss["nearest"]:
            self.judge.checked["nearest"] += 1
            assert any(event.what == normal(fact) for event in self.watched.events), fact

    def reason(self, text):
        for kind, pattern, check in _forms:
            if said := pattern.fullmatch(text):
                self.judge.checked[kind] += 1
                return check(self, *said.groups())
        raise AssertionError("no such kind of sentence")

    # Asking CLIPS

    def held(self, length, values=True, afresh=(), more=""):
        """The moments at which so many conditions held, with the values in the sentence."""
        conditions = [each for each in self.rule.conditions[:length] if not self._is_impure(each)]
        texts = [f"{address} <- {write(c)}" if address else write(c) for address, c in conditions]
        if afresh and conditions:  # A new rule would share the results of an old one's tests.
            texts[-1] = re.sub(r"\(test |(?<=[:=]) (?=\()", r"\g<0>(progn ", texts[-1])
            texts[-1] = _with_progn_closed(texts[-1])
        bound = set().union(*(_binds(each) | {address} for address, each in conditions))
        for name, value in self.miss["bindings"].items() if values else ():
            if name.partition(":")[0] in bound and _is_writable(value):
                texts.append(f"(test {_is_equal(self._expression(name), value)})")
        text = " ".join([*texts, more])
        timeline = self.watched.timeline(self.rule.module, text, (), tuple(afresh))
        return {moment: facts for moment, facts in timeline.items() if moment >= self.start}

    def _expression(self, name):
        address, _, slot = name.partition(":")
        if not slot:
            return name
        if dict(self.rule.conditions)[address][0] != "object":
            return f"(fact-slot-value {address} {slot})"
        return f"(instance-name {address})" if slot == "name" else f"(send {address} get-{slot})"

    def _is_impure(self, condition):
        return not IMPURE.isdisjoint(self.watched.reached_from(condition[1]))

    def alone(self, pattern):
        """The facts that ever matched the pattern, with the values in the sentence."""
        used = {word.removeprefix("$") for word in words_in(pattern)}
        values = {k: v for k, v in self.miss["bindings"].items() if k in used and k[:2] != "?*"}
        if not all(map(_is_writable, values.values())):
            return None
        given = tuple(
            (f"${name}" if isinstance(value, list) else name, _fields(value))
            for name, value in values.items()
        )
        timeline = self.watched.timeline(self.rule.module, write(pattern), given)
        return [
            self.watched.made(keys[0], moment)
            for moment, matches in timeline.items()
            if moment >= self.start
            for keys in matches
        ]

    def fails(self, text):
        """The earlier conditions held, and this one did not. It gives those moments."""
        assert self.index is not None and read(text)[0] == self.rule.conditions[self.index][1]
        same = [
            i for i, c in enumerate(self.rule.conditions) if c == self.rule.conditions[self.index]
        ]
        if len(same) > 1:
            self.index = next((i for i in same if not self.held(i + 1)), self.index)
        before, after = self.held(self.index), self.held(self.index + 1)
        assert before, "the earlier conditions never held"
        if self.has_matched:
            return [
                m for m in before if len(after.get(m, ())) < len(before[m]) or m not in after
            ] or list(before)
        if self._is_impure(self.rule.conditions[self.index]):
            return list(before)
        assert not after, f"it held at {list(after)}"
        if self.is_plain:
            assert not self.held(self.index + 1, values=False), "another match got further"
        for name, value in self.miss["bindings"].items():
            if (name.startswith(("?*", "("))) and _is_writable(value):
                self.judge.checked["value read"] += 1
                assert self._reads(name, value, before), f"{name} was not {value}"
        return list(before)

    def _reads(self, expression, value, moments):
        if self.index == 0:
            moments = list(moments)[:1] + list(moments)[-1:] if expression[0] == "(" else moments
        test = f"(test (and TRUE {_is_equal(expression, value)}))"
        return self.watched.timeline(
            self.rule.module, self._text(self.index) + test, (), tuple(moments)
        )

    def _text(self, length):
        conditions = (each for each in self.rule.conditions[:length] if not self._is_impure(each))
        return " ".join(
            f"{address} <- {write(c)}" if address else write(c) for address, c in conditions
        )

    def is_on_the_agenda(self, moment):
        return [each for each in self.watched.agendas[moment] if each[1] == self.rule.name]

    def moment_before(self, firing):
        return self.watched.firings_before.index(firing) - 1

    def events(self, fact, kinds=("assert", "make")):
        return [e for e in self.watched.events if e.what == normal(fact) and e.kind in kinds]

    def ends(self, rule, verb, fact):
        events = self.events(fact, ("retract", "change"))
        found = [each for each in events if self.is_end(self.watched, each, rule, verb)]
        assert found, f"{rule} never {verb} it"
        return found

    @staticmethod
    def is_end(watched, event, rule, verb):
        if not event.firing or watched.firings[event.firing - 1].rule != rule:
            return False
        if verb.startswith("took"):
            return event.kind == "retract" and "logical" in watched.text
        if verb == "deleted":
            return event.kind == "retract" or "make-instance" in watched.reached_from(
                watched.form_of(rule)
            )
        if verb == "retracted" and "retract" not in watched.reached_from(watched.form_of(rule)):
            return "modify" in watched.reached_from(watched.form_of(rule))  # Into a duplicate.
        return event.kind == ("change" if verb == "changed" else "retract")

    @staticmethod
    def origins(watched, text):
        """The events that a phrase about the origin of a fact may mean."""
        forms = (
            rf"(?P<fact>{FACT}) was given",
            rf"(?P<fact>{FACT}) is left from run (?P<run>\d+), "
            r"where (?P<rule>\S+) (?P<verb>\w+) it",
            rf"(?P<rule>\S+?) (?P<verb>asserted|made) "
            rf"(?P<fact>{FACT})(?: in run (?P<run>\d+))?",
        )
        said = next(filter(None, (re.fullmatch(each, text, re.DOTALL) for each in forms)), None)
        assert said, "no such kind of origin"
        said = said.groupdict()
        found = []
        for event in watched.events:
            if event.what == normal(said["fact"]) and event.kind in ("assert", "make"):
                firing = watched.firings[event.firing - 1] if event.firing else None
                kind = {"asserted": "assert", "made": "make"}.get(said.get("verb"), event.kind)
                is_in_run = not said.get("run") or (firing and firing.run == int(said["run"]))
                if (
                    (firing and firing.rule) == said.get("rule")
                    and kind == event.kind
                    and is_in_run
                ):
                    found.append(event)
        assert found, "it did not come about so"
        return found

    # The kinds of sentence

    @form("unknown", rf"{UNKNOWN}.*")
    def _unknown(self):
        pass

    @form("no focus", r"its module (\S+) never had the focus")
    def _no_focus(self, module):
        assert module == self.rule.module
        assert not any(e.kind == "focus" and e.what == module for e in self.watched.events)

    @form("earlier run", r"it fired in run (\d+), but now (.*)")
    def _earlier_run(self, run, rest):
        assert any((f.rule, f.run) == (self.rule.name, int(run)) for f in self.watched.firings)
        self.reason(rest)

    @form("earlier run", r"it fired for this match in an earlier run(?:, or .*)?")
    def _refracted(self):
        assert any(firing.rule == self.rule.name for firing in self.watched.firings)
        assert self.held(len(self.rule.conditions))

    @form(
        "too early", r"it fired on (.*?), and (\S+) then (.*); both have salience (\S+), so give .*"
    )
    def _too_early(self, condition, rule, did, salience):
        watched = self.watched
        index = [each for _, each in self.rule.conditions].index(read(condition)[0])
        for event in self.origins(watched, f"{rule} {did}"):
            maker = watched.firings[event.firing - 1]
            for number in (each for each in self.firings if each < event.firing):
                own = watched.firings[number - 1]
                is_level = own.agenda[0][0] == maker.agenda[0][0] == int(salience)
                if is_level and self._would_have_blocked(index, number, event):
                    return
        raise AssertionError("that fact would have stopped no firing")

    def _would_have_blocked(self, index, firing, event):
        """In a copy of the run, the fact is there just before the firing."""
        pattern = write(self.rule.conditions[index][1][1])
        conditions = f"{self._text(index)} {pattern}"
        return self.watched.matches_with(
            self.rule.module, conditions, self.moment_before(firing), event
        )

    @form("order", r"(it matched, but .*); both have salience (\S+), so (.*), put (\S+) first")
    def _order(self, rest, salience, cause, other):
        firings = self.reason(rest)
        newer = re.fullmatch(r"the newer fact (.*), not the file's order", cause, re.DOTALL)
        assert newer or cause == "CLIPS's conflict strategy, and no priority"
        for number in firings:
            firing = self.watched.firings[number - 1]
            own = [each for each in firing.agenda if each[:2] == (int(salience), self.rule.name)]
            if firing.rule != other or firing.agenda[0][0] != int(salience) or not own:
                continue
            if not newer:
                return
            fact = next((each for each in firing.facts if each.what == normal(newer[1])), None)
            for _, _, facts in own if fact else ():
                activated = [
                    event.place
                    for event in self.watched.events
                    if (event.kind, event.what, event.key)
                    == ("activate", self.rule.name, ",".join(facts))
                    and event.firing < number
                ]
                if max(activated) < fact.place:
                    return
        raise AssertionError("they were not on the agenda in that way")

    def _lost_in(self, firings):
        """Of these firings, those that took an activation of the rule away."""
        lost = []
        for number in firings:
            moment = self.moment_before(number)
            after = self.is_on_the_agenda(moment + 1)
            renewed = {
                e.key
                for e in self.watched.events
                if (e.kind, e.what, e.firing) == ("activate", self.rule.name, number)
            }
            before = self.is_on_the_agenda(moment)[
                self.watched.firings[number - 1].rule == self.rule.name :
            ]
            if any(each not in after or ",".join(each[2]) in renewed for each in before):
                lost.append(number)
        assert lost, "it lost no activation then"
        return lost

    @form(
        "lost",
        rf"it matched, but it fired first (?:with .*?|for another match), and ({ENDS}) ({FACT})",
    )
    def _lost_to_itself(self, verb, fact):
        return self._lost_in(event.firing for event in self.ends(self.rule.name, verb, fact))

    @form("lost", rf"it matched, but ({RULE}) ({ENDS}) ({FACT}) first")
    def _lost(self, rule, verb, fact):
        assert rule != self.rule.name, "it is said to be blocked by itself"
        events = self.ends(rule, verb, fact)
        lost = self._lost_in(event.firing for event in events)
        assert any(
            event.key in facts
            for event in events
            if event.firing in lost
            for _, _, facts in self.is_on_the_agenda(self.moment_before(event.firing))
        )
        return lost

    @form("lost", r"it matched, but a later firing took the match away")
    def _lost_somehow(self):
        return self._lost_in(
            range(self.watched.firings_before[self.start] + 1, len(self.watched.firings) + 1)
        )

    @form("lost", r"it matched, but then (.*)")
    def _lost_to_a_negation(self, rest):
        self.has_matched = True
        self.reason(rest)
        lost = self._lost_somehow()
        if self.blockers:
            lost = [number for number in lost if number in self.blockers]
            assert lost, "it lost no activation to that fact"
        return lost

    blockers = ()

    def _waits(self):
        waiting = self.is_on_the_agenda(-1)
        assert waiting, "it was not waiting at the end"
        return waiting

    @form("waiting", r"it matched, but (\S+) halted the run first")
    def _halted(self, rule):
        self._waits()
        assert self.watched.firings[-1].rule == rule
        assert {"halt", "exit"} & self.watched.reached_from(self.watched.form_of(rule))
        return [len(self.watched.firings)]

    @form(
        "waiting", r"it matched, but a rule of higher salience had already decided: (\S+)( halted)?"
    )
    def _decided(self, rule, halted):
        firings = [each for each in self.watched.firings if each.rule == rule]
        assert firings[-1].agenda[0][0] > self._waits()[0][0]
        if halted:
            self._halted(rule)
        else:
            self._chose(rule)

    @form("waiting", r"it matched, but (\S+) chose a move first")
    def _chose(self, rule):
        self._waits()
        votes = (vote for each in self.watched.firings if each.rule == rule for vote in each.votes)
        assert any(verb == "choose" for verb, _ in votes)

    @form("waiting", r"it matched, but its module (\S+) did not have the focus when the run ended")
    def _out_of_focus(self, module):
        self._waits()
        assert module == self.rule.module != self.watched.focus_at[-1]

    @form("waiting", r"it matched, but the run ended before it fired")
    def _ended(self):
        self._waits()

    def _count(self, times):
        assert self.firings and int((times or str(len(self.firings))).replace(",", "")) == len(
            self.firings
        )

    @form("fired", r"it fired(?: (\S+) times)?(?:, but did not name this move)?")
    def _fired(self, times):
        self._count(times)
        votes = (vote for number in self.firings for vote in self.watched.firings[number - 1].votes)
        assert all(str(words[0]) != self.move for _, words in votes)

    @form("fired", r"it fired(?: (\S+) times)?, but made no new (\S+)(?: fact)?")
    def _made_nothing(self, times, relation):
        self._count(times)
        made = [e for e in self.watched.events if e.kind in ("assert", "make")]
        kinds = [(e.firing, "instance" if e.what[0] == "[" else read(e.what)[0][0]) for e in made]
        barren = [number for number in self.firings if (number, relation) not in kinds]
        assert barren and (not times or barren == self.firings)

    @form("loop", rf"it fired(?: (\S+) times)?, and stopped at ({FACT}), because (.*)")
    def _stopped(self, times, fact, rest):
        event = self._made(times, "", fact, "")
        self.start = self.watched.firings_before.index(
            max(e for e in self.firings if e >= event.firing and (times or e == event.firing))
        )
        self.reason(rest)

    @form(
        "fired",
        rf"it fired(?: (\S+) times)?, and (last )?(?:asserted|made) ({FACT})"
        r"(?:: the answers? \w+ (.*))?",
    )
    def _made(self, times, last, fact, answers):
        self._count(times)
        made = [event for event in self.events(fact) if event.firing in self.firings]
        assert made, "it did not make that"
        if last:
            kind = normal(fact).split()[0].rstrip(")") if fact[0] == "(" else "["
            later = self.watched.events[made[-1].place + 1 :]
            own = (e for e in later if e.firing in self.firings and e.kind in ("assert", "make"))
            assert not any(e.what.startswith((f"{kind} ", f"{kind})")) for e in own)
        if answers:
            typed = self.watched.firings[made[-1].firing - 1].answers
            assert answers.endswith(typed[-1])
        return made[-1]

    @form("fired", r"it fired(?: (\S+) times)?, and (?:last )?set (\S+) to (.*)")
    def _set(self, times, name, value):
        self._count(times)
        after = self.watched.firings_before.index(self.firings[-1])
        assert str(self.watched.globals_at[after][name]) == value.strip('"') or " " in value

    @form("removed", rf"it ({ENDS}) ({FACT})")
    def _removed(self, verb, fact):
        self.ends(self.rule.name, verb, fact)

    @form("stale", r"(.*) ran before (.*), and CLIPS does not run it again")
    def _stale(self, text, change):
        watched = self.watched
        moments = self.fails(text)
        if said := re.fullmatch(r"(\S+) set (\?\*\S+)", change):
            events = [
                e
                for e in self.events(said[2], ["set"])
                if e.firing and watched.firings[e.firing - 1].rule == said[1]
            ]
        elif said := re.fullmatch(rf"({RULE}) ({ENDS}) ({FACT})", change, re.DOTALL):
            events = self.ends(*said.groups())
        elif change != "a change to what it reads":
            events = self.origins(watched, change)
        else:
            events = watched.events[:1]
        later = [m for m in moments if watched.firings_before[m] >= events[0].firing]
        assert self.held(self.index + 1, afresh=later), "it would not have held if run again"

    @form(
        "nothing matches",
        r"nothing matches (\(.*?\))( for this \w+)?"
        r"(?:: (there is no .*|in [(\[].*|\(.* is in the module .*))?",
    )
    def _nothing_matches(self, text, narrowed, rest):
        if narrowed:
            assert self.held(self.index) and not self.is_plain
            return
        self.fails(text)
        pattern = self.rule.conditions[self.index][1]
        is_whole = not any(":" in name or name[:2] == "?*" for name in self.miss["bindings"])
        is_whole = is_whole and not self._is_impure(("", pattern))
        if is_whole and not self.watched.reads_more_than_facts(pattern):
            assert not self.alone(pattern), "some fact did match, at another time"
        if rest:
            self._detail(pattern, rest)

    def _detail(self, pattern, text):
        watched = self.watched
        self.judge.checked["detail"] += 1
        if said := re.fullmatch(r"there is no (\S+)(?: fact)?", text):
            assert said[1] == ("instance" if pattern[0] == "object" else pattern[0])
            anything = ["object"] if pattern[0] == "object" else watched.open_pattern(pattern[0])
            timeline = watched.timeline(self.rule.module, write(anything))
            assert all(moment < self.start for moment in timeline)
        elif said := re.fullmatch(
            r"(.*) is in the module (\S+), and (\S+) does not import .*", text
        ):
            assert self.events(said[1]) and said[3] == self.rule.module
            anything = write(watched.open_pattern(pattern[0]))
            assert not watched.timeline(said[3], anything) and watched.timeline(said[2], anything)
        else:
            fact, pairs = re.fullmatch(
                rf"in ({FACT}), (\S+ is an? .*|\".*)", text, re.DOTALL
            ).groups()
            assert self.events(fact)
            self._types(pairs)

    def _types(self, text):
        kinds = {
            "string": r'".*"',
            "integer": r"-?\d+",
            "float": r"-?\d+\.\d+",
            "symbol": r'[^"\[].*',
            "instance": r"\[.*",
        }
        for value, kind in re.findall(r'("[^"]*"|\S+) is an? (\w+)', text):
            assert re.fullmatch(kinds[kind], value)

    @form("another time", r"nothing matched (.*) while the earlier conditions held")
    def _not_then(self, text):
        self.fails(text)

    def _matches_at_another_time(self, *facts):
        pattern = self.rule.conditions[self.index][1]
        moments = self.fails(write(pattern))
        matching = [e for e in self.alone(pattern) if e.what in map(normal, facts)]
        assert matching, "that fact does not match"
        return moments, matching

    @form("another time", rf"({RULE}) ({ENDS}) ({FACT}) before ({FACT}) existed")
    def _gone_before(self, rule, verb, gone, came):
        self._matches_at_another_time(gone, came)
        assert self.ends(rule, verb, gone)[0].place < self.events(came)[0].place

    @form("another time", rf"({FACT}) came when the earlier conditions no longer held")
    def _came_late(self, fact):
        moments, matching = self._matches_at_another_time(fact)
        assert self.watched.firings_before[moments[0]] <= max(event.firing for event in matching)

    @form(
        "another time",
        rf"({RULE}) ({ENDS}) ({FACT}), and the earlier conditions did not hold while it existed",
    )
    def _gone(self, rule, verb, fact):
        self._matches_at_another_time(fact)
        self.ends(rule, verb, fact)

    @form("false test", r"(\(test .*\)) is false(?:: (.*))?")
    def _is_false(self, text, types):
        if any(map(self._is_impure, self.rule.conditions)) and not IMPURE.isdisjoint(
            self.watched.reached_from(read(text))
        ):
            return self._by_elimination(text)
        self.fails(text)
        self._types(types or "")
        return None

    def _by_elimination(self, text):
        whole = self.held(len(self.rule.conditions))
        assert any(len(self.is_on_the_agenda(m)) < len(whole[m]) for m in whole) or self.firings

    @form("blocked", r"(\(not .*?\)) fails: (.*?)(?:; that rule's (.*) no longer holds)?")
    def _blocked(self, text, origin, lapsed):
        if decider := re.fullmatch(r"(\S+), of higher salience, had already decided", origin):
            self.has_matched = bool(self.held(len(self.rule.conditions)))
            origin = f"{decider[1]} asserted {write(read(text)[0][1][:1])}"
        moments = self.fails(text)
        if said := re.fullmatch(
            r"it fired first (?:with .*?|for another match), and ((?:asserted|made) .*)",
            origin,
            re.DOTALL,
        ):
            origin = f"{self.rule.name} {said[1]}"
        else:
            is_old = "run " in origin or self.watched.start
            assert is_old or not origin.startswith(f"{self.rule.name} "), (
                "it is said to be blocked by itself"
            )
        events = self.origins(self.watched, origin)
        inner = self.held(self.index, more=write(self.rule.conditions[self.index][1][1]))
        blockers = [self.watched.made(keys[-1], m) for m in moments for keys in inner.get(m, ())]
        events = [each for each in events if each in blockers]
        assert events, "that fact was not in the way"
        self.blockers = [each.firing for each in events]
        maker = self.watched.firings[events[0].firing - 1] if events[0].firing else None
        if decider:
            assert maker.agenda[0][0] > self.watched.salience_of(self.rule)
        if lapsed:
            self.judge.lapsed(events[0], lapsed)

    @form("counterexample", r"(\((?:not|forall) .*?\)) fails for (.*?)(?:: there is no (.*))?")
    def _fails_for(self, text, facts, absent):
        moments = self.fails(text)
        _head, first, *rest = self.rule.conditions[self.index][1]
        inner = write(first) + (f" (not (and {' '.join(map(write, rest))}))" if rest else "")
        found = self.held(self.index, more=inner)
        said = normal(facts)
        for moment in moments:
            for keys in found.get(moment, ()):
                whats = [self.watched.made(key, moment).what for key in keys]
                if (
                    any(what in said for what in whats)
                    and all(write(f) in " ".join(whats) for f in read(said) if isinstance(f, list))
                    and (
                        not absent or moment not in self.watched.timeline(self.rule.module, absent)
                    )
                ):
                    return
        raise AssertionError("those facts are no counterexample")

    @form("fails", r"(\(.*\)) fails( for this \w+)?(?:: (there is no .*|.* is in the module .*))?")
    def _fails(self, text, narrowed, rest):
        if not IMPURE.isdisjoint(self.watched.reached_from(read(text))):
            return self._by_elimination(text)
        if narrowed:
            assert self.held(self.index) and not self.is_plain
            return None
        self.fails(text)
        if rest:
            self._detail(self.rule.conditions[self.index][1][1], rest)
        return None


def _with_progn_closed(text):
    """Each `(progn ` that was put before a form gets its `)` after that form."""
    for start in reversed([found.end() for found in re.finditer(r"\(progn (?=\()", text)]):
        depth = 0
        for end in range(start, len(text)):
            depth += {"(": 1, ")": -1}.get(text[end], 0)
            if not depth:
                text = f"{text[: end + 1]}){text[end + 1 :]}"
                break
    return text


def _binds(condition):
    head, *inner = condition
    if head in ("not", "exists", "forall", "test"):
        return set()
    if head in ("and", "or", "logical"):
        sets = [_binds(each) for each in inner if isinstance(each, list)]
        return set.intersection(*sets) if head == "or" else set.union(*sets)
    return {word.removeprefix("$") for word in words_in(inner) if re.match(r"\$?\?[^*]", word)}


def _is_writable(value):
    return not re.match(r'\(|"?<', str(value)) and not (
        isinstance(value, list) and not all(map(_is_writable, value))
    )


def _fields(value):
    return " ".join(map(str, value)) if isinstance(value, list) else str(value)


def _is_equal(expression, value):
    """JSON has an instance's name without its brackets, and a float with fewer digits."""
    if isinstance(value, list):
        return f"(eq (create$ {expression}) (create$ {_fields(value)}))"
    if re.fullmatch(r"gen\d+", str(value)):  # To write the symbol would make `gensym*` skip it.
        return f'(eq (str-cat {expression}) (str-cat "g" "{value[1:]}"))'
    if isinstance(value, str) and value[0] != '"':
        return f"(or (eq {expression} {value}) (eq {expression} [{value}]))"
    return f"(eq (create$ {expression}) (create$ {value}))"
