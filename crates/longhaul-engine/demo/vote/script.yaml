# Plays each attempt in `longhaul demo vote`. They all follow this one script, so they agree; a model's may not.
agents:
  solver:
    - calls: [{tool: grep, arguments: {pattern: ',paid,', path: orders.csv}}]
    - calls:
        - tool: calculate
          arguments: {expression: '{{ last | find_all(",paid,([\\d.]+)") | map(attribute=1) | join(" + ") or "0" }}'}
    - calls:
        - tool: submit_vote
          arguments: {answer: '{{ last }}', reason: '{{ results[0] | find_all(",paid,") | length }} orders have the status paid.'}
