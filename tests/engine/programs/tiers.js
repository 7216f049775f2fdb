// Runs a function until V8 has compiled it, and then gives it a value that the compiled code cannot take.
function add(one, other) {
    return one + other;
}

function sum(item) {
    let total = 0;
    for (let i = 0; i < 200; i++) total = add(total, item.value);
    return total;
}

for (let i = 0; i < 3000; i++) sum({ value: i });
sum({ value: "text" });
