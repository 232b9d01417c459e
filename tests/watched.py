"""Run a program in plain clipspy, and learn what happened from its watches and its agenda.

It uses none of our code. A moment is the state before a firing, or after the last one of a run.
"""

import re
import tempfile
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from random import Random

import clips

PROBE = "judge-probe"
_TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|;[^\n\r]*|[()&|~]|<-|[^\s()&|~";][^\s()&|~";<]*')
_WATCHED = re.compile(
    r"(?:FIRE +\d+ (?P<rule>\S+): (?P<basis>\S*)"
    r'|(?P<arrow>==>|<==) (?:f-(?P<index>\d+) +(?P<fact>\((?:"(?:\\.|[^"\\])*"|[^"\n])*)'
    r"|Activation (?P<salience>-?\d+) +(?P<activated>\S+): (?P<of>\S*)|Focus (?P<module>\S+).*)"
    r"|:== (?P<set>\?\*\S+\*) ==> .*)\n"
)


def read(text):
    """Nested lists of words."""
    stack = [[]]
    for token in _TOKEN.findall(text):
        if token == "(":
            stack.append([])
        elif token == ")" and len(stack) > 1:
            stack[-2].append(stack.pop())
        elif not token.startswith(";"):
            stack[-1].append(token)
    return stack[0]


def write(form):
    return f"({' '.join(map(write, form))})" if isinstance(form, list) else form


def words_in(form):
    return [word for each in form for word in words_in(each)] if isinstance(form, list) else [form]


def normal(text):
    """One spelling for a fact or an instance."""
    text = re.sub(r'<Fact-\d+>|"<Fact>"', "<Fact>", text)
    text = re.sub(r"<Instance-(\S+?)>", r"<Instance>", text).replace('"<Instance>"', "<Instance>")
    text = re.sub(r"(?<=[ (])-?\d+(\.\d+)?e?[-+]?\d*(?=[ )])", _number, text)
    return " ".join(map(write, read(text)))


def _number(match):
    return f"{float(match[0]):.15g}f" if re.search("[.e]", match[0]) else match[0]


@dataclass
class Rule:
    name: str
    module: str
    conditions: list  # Each is its address, or "", and its form.
    form: list


def rules_in(text):
    rules, module = {}, "MAIN"
    for form in read(text):
        if not isinstance(form, list) or len(form) < 2 or not isinstance(form[1], str):
            continue
        owner, _, name = form[1].rpartition("::")
        is_named = form[0] in ("defmodule", "defglobal") and not name.startswith("?")
        module = name if is_named else owner or module
        if form[0] == "defrule":
            items = [each for each in form[2 : form.index("=>")] if each[0] not in ('"', "declare")]
            rules[module, name] = Rule(name, module, _conditions(items), form)
    return list(rules.values())


def _conditions(items):
    found, address = [], ""
    for item in items:
        if isinstance(item, str):
            address = item if item != "<-" else address
            continue
        found += _conditions(item[1:]) if item[0] in ("and", "logical") else [(address, item)]
        address = ""
    return found


@dataclass
class Event:
    """`firing` is 0 for what came from outside the rules."""

    kind: str  # assert, make, retract, change, activate, focus or set
    what: str
    firing: int
    place: int
    key: str = ""


@dataclass
class Firing:
    rule: str
    facts: list  # The event that made each, or None for an instance.
    run: int
    agenda: list  # The salience, rule and facts of each activation just before it.
    votes: list = field(default_factory=list)
    answers: list = field(default_factory=list)


class _Router(clips.Router):
    def __init__(self, lines, on_answer):
        super().__init__("judge", 50)
        self.text, self.lines, self.typed, self.on_answer = "", list(lines), "", on_answer

    def query(self, name):
        return name in ("stdout", "stderr", "stdwrn", "stdin")

    def write(self, name, message):
        self.text += message

    def read(self, name):
        if not self.typed and self.lines:
            self.on_answer(self.lines[0])
            self.typed = self.lines.pop(0) + "\n"
        first, self.typed = self.typed[:1], self.typed[1:]
        return ord(first) if first else -1

    def unread(self, name, char):
        self.typed = chr(char) + self.typed if char >= 0 else self.typed
        return char


class Watched:
    """`turns` has the facts to assert before each run, and the number of firings to allow it.

    `lines` are what the user types, and `draws` are the results of `random` if they are known.
    """

    def __init__(self, text, turns, lines=(), draws=None):
        self.text, self.turns, self.lines, self.draws = text, turns, lines, draws
        self.rules = rules_in(text)
        self.timeline = cache(self._timeline)
        self.events, self.firings = [], []
        self.agendas = []  # For each moment, the activations of every module.
        self.firings_before, self.globals_at, self.focus_at = [], [], []
        self.start = 0  # The first moment of the last run.
        self._facts, self._instances = {}, {}
        self._is_first_pass = True
        self._run("", self._record)
        self._is_first_pass = False

    def _timeline(self, module, conditions, given=(), afresh=()):
        """By moment, the facts of each match of these conditions, where there is any.

        `given` has the values of some variables. At the moments in `afresh`, and at no others, the
        conditions are matched by a new rule.
        """
        values = " ".join(f"(judge-given-{n} {value})" for n, (_, value) in enumerate(given))
        patterns = " ".join(f"(judge-given-{n} {name})" for n, (name, _) in enumerate(given))
        rule = f"(defrule {module}::{PROBE} (declare (salience -10000)) {patterns} {conditions} =>)"
        found = {}

        def look(environment, moment):
            current = environment.current_module
            if moment in afresh:
                environment.build(rule)
            environment.current_module = environment.find_module(module)
            matches = [facts for _, name, facts in _agenda(environment) if name == PROBE]
            if matches:
                found[moment] = [self._keys(facts, len(given)) for facts in matches]
            if moment in afresh:
                environment.find_rule(PROBE).undefine()
            environment.current_module = current

        self._run(f"(deffacts {module}::judge {values}) {'' if afresh else rule}", look)
        return found

    def _keys(self, facts, given):
        """The facts that give values come after the program's own deffacts, and shift the rest."""
        keys = [each for each in facts[given:] if each != "*"]
        first = int(facts[0][2:]) if given else 0
        shifted = (int(k[2:]) if k.startswith("f-") else k for k in keys)
        return [k if isinstance(k, str) else f"f-{k - given * (k > first)}" for k in shifted]

    def made(self, key, moment):
        """The event behind the version of a fact or instance that existed at a moment."""
        place = self._places[moment]
        made = (e for e in reversed(self.events[:place]) if e.kind in ("assert", "make"))
        return next(event for event in made if event.key == key)

    def end_of(self, made):
        later = self.events[made.place :]
        return next(
            (e for e in later if e.key == made.key and e.kind in ("retract", "change")), None
        )

    def ever_matching(self, pattern):
        """The events that made a matching fact, even one that did not outlast its firing."""
        made = [event for event in self.events if event.kind in ("assert", "make")]
        if pattern[0] == "object":
            timeline = self.timeline("MAIN", write(pattern))
            found = [
                self.made(keys[0], moment) for moment, each in timeline.items() for keys in each
            ]
            return [event for event in made if event in found]
        own = [each for each in made if read(each.what)[0][0] == pattern[0]]
        return (
            own if len(pattern) == 1 else [each for each in own if _fits(write(pattern), each.what)]
        )

    def matches_with(self, module, conditions, moment, event):
        """Whether the conditions would match at a moment, if the event's fact came then."""
        found = []

        def look(environment, now):
            if now == moment:
                environment.current_module = environment.find_module(module)
                before = [each for each in _agenda(environment) if each[1] == PROBE]
                environment.eval(f"(progn {_making(event.what)} nil)")
                found.extend(e for e in _agenda(environment) if e[1] == PROBE and e not in before)

        self._run(f"(defrule {module}::{PROBE} (declare (salience -10000)) {conditions} =>)", look)
        return found

    @cached_property
    def _forms(self):
        return [form for form in read(self.text) if isinstance(form, list) and len(form) > 1]

    def form_of(self, name):
        return [rule.form for rule in self.rules if rule.name == name]

    def salience_of(self, rule):
        declared = re.search(r"\(salience (-?\d+)\)", write(rule.form))
        return int(declared[1]) if declared else 0

    def reached_from(self, form):
        """The words of a form, and of the routines that it may run."""
        words = set(words_in(form))
        routines = [
            f for f in self._forms if f[0] in ("deffunction", "defmethod", "defmessage-handler")
        ]
        for _ in routines:
            for each in routines:
                if each[1].rpartition("::")[2] in words or (each[0][3] == "m" and "send" in words):
                    words |= set(words_in(each)) - {"bind"}
        return words

    def reads_more_than_facts(self, form):
        return any(re.match(r"\?\*|.*-facts?p?$|send$", word) for word in self.reached_from(form))

    def open_pattern(self, relation):
        names = (form[1].rpartition("::")[2] for form in self._forms if form[0] == "deftemplate")
        return [relation] if relation in names else [relation, "$?"]

    def _run(self, extra, look):
        environment, rng = clips.Environment(), Random()
        self._router = router = _Router(self.lines, lambda line: self._note("answers", line))
        environment.add_router(router)
        for verb in ("prefer", "choose", "avoid"):
            environment.define_function(
                lambda *words, v=verb: self._note("votes", (v, words)), verb
            )
        draws = iter(self.draws or ())
        random = rng.randint if self.draws is None else lambda *bounds: next(draws)
        environment.define_function(random, "our-random")
        environment.define_function(lambda seed: rng.seed(str(seed)) or 0, "our-seed")
        environment.define_function(lambda *status: environment.eval("(halt)"), "our-exit")
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "program.clp")
            path.write_text(re.sub(r"\((random|seed|exit)\b", r"(our-\1", f"{self.text}\n{extra}"))
            environment.load(str(path))
        if self._is_first_pass:
            self._places = []
            for item in ("facts", "rules", "activations", "focus", "globals"):
                environment.eval(f"(watch {item})")
        environment.reset()
        moment = 0
        for number, (facts, most) in enumerate(self.turns, 1):
            for fact in facts:
                environment.eval(f"(progn (set-current-module MAIN) (assert {fact}) nil)")
            if self._is_first_pass:
                self.start, self._run_number = moment, number
            if not environment.eval("(get-focus-stack)"):
                environment.eval("(focus MAIN)")
            for fired in range(most + 1):
                has_work = _bring_a_real_rule_up(environment)
                look(environment, moment)
                moment += 1
                if fired == most or not has_work:
                    break
                if self._is_first_pass:
                    self.firings.append(Firing("", [], number, _agenda(environment)))
                environment.run(1)
                if self._is_first_pass:
                    self._take_events(environment, len(self.firings))

    def _note(self, kind, item):
        if self._is_first_pass and self.firings:
            getattr(self.firings[-1], kind).append(item)

    def _record(self, environment, moment):
        self._take_events(environment, 0)
        current = environment.current_module
        agendas, values = [], {}
        for module in environment.modules():
            environment.current_module = module
            agendas += _agenda(environment)
            values |= {f"?*{each.name}*": each.value for each in environment.globals()}
        environment.current_module = current
        self.agendas.append(agendas)
        self.globals_at.append(values)
        self.focus_at.append(str(environment.eval("(get-focus)")))
        self.firings_before.append(len(self.firings))
        self._places.append(len(self.events))
        self._router.text = ""

    def _take_events(self, environment, firing):
        def add(kind, what, key=""):
            self.events.append(Event(kind, what, firing, len(self.events), key))

        removed = {}
        for line in _WATCHED.finditer(self._router.text):
            key = f"f-{line['index']}"
            if line["rule"]:
                self.firings[-1].rule = line["rule"]
                keys = [each for each in line["basis"].split(",") if each.startswith("f-")]
                self.firings[-1].facts = [self._facts[each] for each in keys]
            elif line["fact"] and line["arrow"] == "<==" and key in self._facts:
                add("retract", self._facts.pop(key).what, key)
                removed[key] = self.events[-1]
            elif line["fact"] and line["arrow"] == "==>":
                if old := removed.pop(key, None):
                    old.kind = "change"
                add("make" if old else "assert", _whole(normal(line["fact"]), old), key)
                self._facts[key] = self.events[-1]
            elif line["arrow"] == "==>":
                add("focus" if line["module"] else "activate", line["module"] or line["activated"])
                self.events[-1].key = line["of"]
            elif line["set"]:
                add("set", line["set"])
        self._router.text = ""
        now = {
            f"[{each.name}]": normal(re.sub(r"\w+::", "", str(each)))
            for each in environment.instances()
        }
        for name in self._instances | now:
            if self._instances.get(name) != now.get(name):
                if name in self._instances:
                    add("change" if name in now else "retract", self._instances[name], name)
                if name in now:
                    add("make", now[name], name)
        self._instances = now


def _whole(text, old):
    """A watch shows only the slots that a `modify` changed."""
    (form,) = read(text)
    if not old or "..." not in form:
        return text
    changed = {slot[0]: slot for slot in form if isinstance(slot, list)}
    relation, *slots = read(old.what)[0]
    return write([relation, *(changed.get(slot[0], slot) for slot in slots)])


def _agenda(environment):
    lines = (
        re.fullmatch(r"(-?\d+) +(\S+): ?(.*)", str(a).strip()) for a in environment.activations()
    )
    return [(int(line[1]), line[2], line[3].split(",")) for line in lines]


def _bring_a_real_rule_up(environment):
    """The probe never fires, and does not keep its module in focus."""
    while (focus := str(environment.eval("(get-focus)"))) != "FALSE":
        environment.current_module = environment.find_module(focus)
        activations = list(environment.activations())
        real = [each for each in activations if each.name != PROBE]
        if real and activations[0].name == PROBE:
            real[0].salience += 1
            environment.reorder()
        if real:
            return True
        environment.eval("(pop-focus)")
    return False


def _literal(text):
    return re.sub(r"(?<=[ (])(-?[\d.e+-]+)f(?=[ )])", lambda m: repr(float(m[1])), text)


def _making(what):
    if what[0] == "(":
        return f"(assert {_literal(what)})"
    return f"(make-instance {_literal(what).partition(' ')[2]})"


@cache
def _fits(pattern, fact):
    """In an environment of its own, where every slot is a multislot."""
    environment = clips.Environment()
    relation, *fields = read(fact)[0]
    if slots := [f"(multislot {each[0]})" for each in fields if isinstance(each, list)]:
        environment.build(f"(deftemplate {relation} {' '.join(slots)})")
    environment.build(f"(defrule fits {pattern} =>)")
    environment.eval(f"(progn {_making(fact)} nil)")
    return bool(_agenda(environment))
