// Leads from a suite's summary to its benchmarks' pages, each of which lies in this one, deflated and in Base64.

const byId = (id) => document.getElementById(id);
const groups = [...document.querySelectorAll("tbody")];
const nameOf = (group) => group.querySelector("td").textContent;
let frame = null;

async function unpack(text) {
    const packed = new Blob([Uint8Array.from(atob(text), (character) => character.charCodeAt(0))]);
    const bytes = await new Response(packed.stream().pipeThrough(new DecompressionStream("deflate"))).blob();
    return new Blob([bytes], { type: "text/html" });
}

async function follow() {
    const hash = location.hash;
    const link = [...document.querySelectorAll("tbody a")].find((candidate) => candidate.hash === hash);
    const page = link && (await unpack(link.querySelector("template").content.textContent));
    if (hash !== location.hash) return;
    if (frame) URL.revokeObjectURL(frame.src);
    frame?.remove();
    frame = page && Object.assign(document.createElement("iframe"), { src: URL.createObjectURL(page), title: link.textContent });
    document.querySelector("main").hidden = byId("search").hidden = Boolean(frame);
    byId("back").hidden = !frame;
    if (frame) document.body.appendChild(frame).focus();
}

byId("search").addEventListener("input", ({ target }) => {
    for (const group of groups) group.hidden = !nameOf(group).toLowerCase().includes(target.value.toLowerCase());
});

const dark = matchMedia("(prefers-color-scheme: dark)");
const applyTheme = () => document.documentElement.classList.toggle("dark", dark.matches);
dark.addEventListener("change", applyTheme);
applyTheme();
addEventListener("hashchange", follow);
follow();
