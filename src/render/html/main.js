// The controls at the top, and the start.

function showControls() {
    const [events, search] = [byId("event"), byId("search")];
    fill(events, measures.map(({name, meaning}, i) => new Option(meaning ? `${name}: ${meaning}` : name, i)));
    events.onchange = () => update({measure: Number(events.value)});
    search.oninput = () => update({search: search.value.trim()}, "typing");
    watch(["measure"], () => (events.value = state.measure));
    watch(["search"], () => search.value.trim() !== state.search && (search.value = state.search));
    onKeys(search, {
        Enter: () => {
            stepRow(-Infinity);
            byId("table").focus();
        },
    });
    addEventListener("keydown", event => {
        if (event.key !== "/" || event.target === search || event.ctrlKey || event.metaKey) return;
        event.preventDefault();
        search.focus();
        search.select();
    });
}

/** The page follows the system's theme, until the button turns that round. */
function followTheme() {
    const system = matchMedia("(prefers-color-scheme: dark)");
    let reversed = false;
    const apply = () => document.documentElement.classList.toggle("dark", system.matches !== reversed);
    system.onchange = apply;
    byId("theme").onclick = () => {
        reversed = !reversed;
        apply();
    };
    apply();
}

followTheme();
followAddress();
document.body.classList.toggle("regions", isRegions);
showControls();
showSummary();
showMemory();
showTable();
showPicture();
showDetail();
runWatchers();
// Only now has the table its height.
revealRow();
