"""How each construct, condition and special function is written, for the hints of errors."""

SHAPES = {
    "defrule": '(defrule NAME "comment" (declare ...) (condition)... => (action)...)',
    "deftemplate": '(deftemplate NAME "comment" (slot NAME ...)... (multislot NAME ...)...)',
    "deffacts": '(deffacts NAME "comment" (fact)...)',
    "defglobal": "(defglobal ?*name* = VALUE ...)",
    "deffunction": '(deffunction NAME "comment" (?parameter... $?rest) (action)...)',
    "defmodule": '(defmodule NAME "comment" (import MODULE ?ALL) (export ?ALL))',
    "defgeneric": '(defgeneric NAME "comment")',
    "defmethod": '(defmethod NAME "comment" ((?parameter TYPE)...) (action)...)',
    "defclass": '(defclass NAME "comment" (is-a CLASS...) (slot NAME ...)...)',
    "definstances": '(definstances NAME "comment" (NAME of CLASS (slot VALUE)...)...)',
    "defmessage-handler": "(defmessage-handler CLASS MESSAGE (?parameter...) (action)...)",
    "declare": "(declare (salience NUMBER) (auto-focus TRUE))",
    "if": "(if CONDITION then ACTION... else ACTION...)",
    "while": "(while CONDITION do ACTION...)",
    "switch": "(switch VALUE (case VALUE then ACTION...)... (default ACTION...))",
    "bind": "(bind ?variable VALUE)",
    "assert": "(assert (RELATION VALUE...)...)",
    "modify": "(modify ?fact (SLOT VALUE)...)",
    "duplicate": "(duplicate ?fact (SLOT VALUE)...)",
    "loop-for-count": "(loop-for-count (?variable FIRST LAST) ACTION...)",
    "foreach": "(foreach ?variable MULTIFIELD ACTION...)",
    "progn$": "(progn$ (?variable MULTIFIELD) ACTION...)",
    "make-instance": "(make-instance NAME of CLASS (SLOT VALUE)...)",
    **{
        name: f"({name} ((?fact TEMPLATE)...) CONDITION{' ACTION...' if 'do-' in name else ''})"
        for name in "any-factp find-fact find-all-facts do-for-fact do-for-all-facts".split()
    },
}
# What each kind of condition needs inside it, and how to get there.
CONDITIONS = {
    "forall": ("two conditions or more", "for one, write (exists ...) or (not ...)"),
    "not": ("exactly one condition", "join several with (and ...) or (or ...) inside the not"),
    "test": ("exactly one call", "write (test (> ?x 1)), and join several with (and ...)"),
    **dict.fromkeys(("and", "or", "exists", "logical"), ("one condition or more", "")),
}


def shape_hint(head: str) -> str:
    return f"the shape is {SHAPES[head]}" if head in SHAPES else ""
