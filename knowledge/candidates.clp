; Every game asserts one of these for each move still in the running.

(deftemplate candidate "A move that this rule base may keep."
   (slot move)
   (slot chosen (type INTEGER)))   ; priority, starts at 0; the highest is played
