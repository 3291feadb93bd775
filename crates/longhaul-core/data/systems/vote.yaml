name: vote
description: Five independent attempts at a question with one right answer; the commonest answer wins.
topology:
  kind: vote
  voters: [solver]
  attempts: 5
agents:
  solver:
    description: Works the question out alone.
    tools: [read, calculate]
    prompt: |
      Work the question out from the files and from first principles, and use the calculator for all arithmetic. Check
      your answer by a second route before you vote. Give a number without a unit or thousands separators, and a
      choice by its label. Give your reason briefly, in the user's language.
