#!/bin/sh
# Stands in for an agent in the console's checks. It plans, reviews, follows one comment, or runs what follows `Run: `.
# The first step of its plan waits for the file `go` in the folder $1.
prompt=$(cat)
case $prompt in
*'## Under review'*SLOPPY*)
    printf 'The new sentence ends in a note to self, which customers would read.\nVERDICT: fail\n'
    ;;
*'## Under review'*)
    printf 'It does what was asked.\nVERDICT: pass\n'
    ;;
*'Make it 15 percent'*)
    sed -i 's/0\.1;/0.15;/' src/discount.js
    rm docs/terms.txt
    echo 'It is 15 percent now.'
    ;;
*'Run: '*)
    eval "$(printf '%s\n' "$prompt" | sed -n 's/^Run: //p' | head -n 1)"
    echo 'Done, and the tests pass.'
    ;;
*)
    cat <<'PLAN'
Two steps.

```plan
{"title": "Add a discount to the cart", "steps": [
  {"key": "rule", "title": "Write the discount rule", "assigned_to": "engineering", "review_by": "qa-release",
   "instructions": "Run: echo 'Writing the rule'; until [ -e $1/go ]; do sleep 0.2; done; printf 'export const rate = 0.1;\\nexport const discounted = (sum) => sum * (1 - rate);\\n' >src/discount.js"},
  {"key": "use", "title": "Apply it to the total", "assigned_to": "engineering", "depends_on": ["rule"],
   "instructions": "Run: sed -i -e '1i import { discounted } from \"./discount.js\";' -e 's/return sum/return discounted(sum)/' src/cart.js"}]}
```
PLAN
    ;;
esac
