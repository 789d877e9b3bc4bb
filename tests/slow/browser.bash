# Headless Chromium, driven through WebDriver on the loopback address.

# webdriver PATH [JSON]: prints the answer's value.
webdriver() {
    curl -sS --noproxy '*' --fail-with-body ${2:+-d "$2"} "$DRIVER$1" | jq -rc .value
    return "${PIPESTATUS[0]}"
}

# open_page FILE
open_page() {
    local flags=(--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
        --disable-component-update --disable-sync '--host-resolver-rules=MAP * ~NOTFOUND' '--window-size=1280,1200'
        "--user-data-dir=$PWD/browser")
    ((EUID)) || flags+=(--no-sandbox)
    chromedriver --port=0 >driver.log 3>&- &
    helpers+=($!)
    until grep -q 'successfully on port' driver.log; do
        kill -0 $!
        sleep 0.1
    done
    DRIVER=http://127.0.0.1:$(sed -n 's/.*successfully on port \([0-9]*\).*/\1/p' driver.log)
    DRIVER+=/session/$(webdriver /session "$(jq -nc --args '{capabilities: {alwaysMatch: {"goog:loggingPrefs": {browser: "SEVERE"},
        "goog:chromeOptions": {args: $ARGS.positional}}}}' -- "${flags[@]}")" | jq -r .sessionId)
    webdriver /url "$(jq -nc --arg url "file://$PWD/$1" '{url: $url}')" >/dev/null
}

close_page() {
    [ -z "${DRIVER:-}" ] || curl -sS --noproxy '*' -X DELETE "$DRIVER" >/dev/null
}

# page EXPRESSION: its value in the page.
page() {
    webdriver /execute/sync "$(jq -nc --arg script "return $1" '{script: $script, args: []}')"
}

find_element() {
    webdriver /element "$(jq -nc --arg value "$1" '{using: "css selector", value: $value}')" | jq -r '.[]'
}

click() {
    webdriver "/element/$(find_element "$1")/click" '{}' >/dev/null
}

type_into() {
    webdriver "/element/$(find_element "$1")/value" "$(jq -nc --arg text "$2" '{text: $text}')" >/dev/null
}

# drag ID X Y TO_X: with the mouse, in pixels from that element's corner. A click if it does not move.
drag() {
    local corner
    corner=$(page "(e => (e.scrollIntoView(), e.getBoundingClientRect()))(document.getElementById('$1'))")
    webdriver /actions "$(jq -c --argjson x "$2" --argjson y "$3" --argjson to "$4" '{actions: [{type: "pointer", id: "mouse", actions: [
        {type: "pointerMove", x: (.x + $x | round), y: (.y + $y | round)}, {type: "pointerDown", button: 0},
        {type: "pointerMove", x: (.x + $to | round), y: (.y + $y | round)}, {type: "pointerUp", button: 0}]}]}' <<<"$corner")" >/dev/null
}

# shows SELECTOR TEXT
shows() {
    local text
    text=$(page "document.querySelector('$1').textContent")
    [[ $text == *"$2"* ]] || {
        echo "$1 has: $text"
        return 1
    }
}

has_no_errors() {
    [ "$(webdriver /se/log '{"type": "browser"}')" = '[]' ]
}
