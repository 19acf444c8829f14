#!/bin/sh
# The tour's stand-in for an agent. Like a real one, it gets a prompt on stdin, works in its checkout, and prints its
# answer. Unlike a real one, it knows one goal only. $1 is the part that it plays.

plan() {
    cat <<'PLAN'
One step is enough.

```plan
{"title": "Add CSV export", "steps": [{"key": "export", "title": "Export the orders as CSV",
  "instructions": "Add export.sh, which prints the orders as CSV, and a test for it.",
  "assigned_to": "engineering", "review_by": "qa-release"}]}
```
PLAN
}

# The first try has a mistake and claims success, so that the tour shows the room's check catching it.
build() {
    if [ -e export.sh ]; then
        cat >export.sh <<'SCRIPT'
#!/bin/sh
# Prints the orders as CSV. An item is quoted, since it may hold a comma.
sed -e 's/"/""/g' -e 's/|/,"/' -e 's/|/",/' orders.txt
SCRIPT
        echo 'An item with a comma broke its row. Items are quoted now.'
    else
        printf '%s\n' '#!/bin/sh' "tr '|' , <orders.txt" >export.sh
        printf '%s\n' '#!/bin/sh' "sh export.sh | grep -qx '1002,\"Cups, set of two\",12.00'" >tests/export.sh
        echo 'I added export.sh and its test. All tests pass.'
    fi
}

review() {
    if sh test.sh; then echo 'VERDICT: pass'; else echo 'VERDICT: fail'; fi
}

cat >/dev/null
# The pause leaves time to read the screen.
sleep 2
case $1 in
planner) plan ;;
builder) build ;;
reviewer) review ;;
esac
