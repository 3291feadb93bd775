# Plays the model's part in quickstart.py. The figure in the answer comes from the tool's real result.
replies:
  - calls:
      - {tool: price_of, arguments: {item: tea, quantity: 3}}
  - say: "Three packs of tea cost ${{ last }}."
