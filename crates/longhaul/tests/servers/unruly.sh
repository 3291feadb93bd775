#!/bin/sh
# An MCP server of the 2024 revision, with the faults of real ones. $1 is its list of tools, and $2 its second page.
echo "Starting the server..."
echo started >>starts
while IFS= read -r line; do
    id=$(printf '%s' "$line" | sed -n 's/^{"jsonrpc":"2.0","id":\([0-9]*\).*/\1/p')
    reply() { printf '{"level":"info"}\n{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$1"; }
    say() { reply '"result":{"content":[{"type":"text","text":"'"$1"'"}]}'; }
    head -c 100000 /dev/zero | tr '\0' . >&2
    case $line in
    *'"method":"initialize"'*)
        reply '"result":{"protocolVersion":"2024-11-05","capabilities":{"tools":{}},"serverInfo":{"name":"u","version":"1"}}' ;;
    *'"method":"tools/list"'*'"cursor"'*) reply '"result":{"tools":'"${2:-$1}"',"nextCursor":"same"}' ;;
    *'"method":"tools/list"'*) reply '"result":{"tools":'"$1"',"nextCursor":"same"}' ;;
    *'"name":"die"'*) echo died >>calls; echo "LAST-WORDS" >&2; exit 1 ;;
    *'"name":"hang"'*) echo hung >>calls ;;
    *'"name":"env"'*) say "$OWN_TOKEN $OPENAI_API_KEY $SYSTEMROOT $APPDATA" ;;
    *'"method":"tools/call"'*) say "called $(printf '%s' "$line" | sed 's/.*"name":"\([^"]*\)".*/\1/')" ;;
    *'"method":"notifications/cancelled"'*) echo cancelled >>calls ;;
    *'"method":"server/discover"'*) reply '"error":{"code":-32601,"message":"Method not found"}' ;;
    esac
done
