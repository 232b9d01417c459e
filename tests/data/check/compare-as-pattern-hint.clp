; Right result: a hint that works: match (parcel (weight ?w)), then (test (< 30 ?w)).
(deftemplate parcel (slot weight (type INTEGER)))
(deffacts d (parcel (weight 50)))
(defrule heavy (< 30 weight) => (assert (too-heavy)))
