; A small consultation. Try:  expert run bicycle.clp --why "(fix ?)"

(deffunction ask "Ask until the answer is yes or no." (?question)
   (bind ?answer none)
   (while (not (member$ ?answer (create$ yes no)))
      (print ?question " (yes/no) ")
      (bind ?answer (read)))
   ?answer)

(defrule ask-about-the-tyre "Most trouble begins with a tyre."
   =>
   (assert (tyre-is-soft (ask "Is a tyre soft?"))))

(defrule ask-about-pumping "A tyre may only have lost air slowly."
   (tyre-is-soft yes)
   =>
   (assert (holds-air (ask "Does it stay hard after pumping?"))))

(defrule ask-about-the-chain "If the tyres are hard, the drive is the next suspect."
   (tyre-is-soft no)
   =>
   (assert (chain-skips (ask "Does the chain skip?"))))

(defrule find-puncture "Air that goes at once has found a hole."
   (holds-air no)
   =>
   (assert (fault puncture)))

(defrule patch-the-tube "A patch closes a hole."
   (fault puncture)
   =>
   (assert (fix patch)))

(defrule pump-more-often "Every tube loses a little air."
   (holds-air yes)
   =>
   (assert (fix pump)))

(defrule replace-the-chain "A worn chain rides over the teeth."
   (chain-skips yes)
   =>
   (assert (fix new-chain)))

(defrule give-advice
   (fix ?fix)
   =>
   (println "Advice: " ?fix))
