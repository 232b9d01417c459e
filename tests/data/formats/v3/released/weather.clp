(defrule ask =>
   (printout t "Is it raining? ")
   (assert (rain (read))))

(defrule advise (rain yes) =>
   (println "Take an umbrella."))
