// A workload for node that mixes interpreted, compiled, built-in and native code.
function fibonacci(n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

function churn() {
  const words = Array.from({ length: 5000 }, (_, i) => ({ text: `word${(i * 7919) % 5003}`, i }));
  words.sort((a, b) => (a.text < b.text ? -1 : 1));
  const copy = JSON.parse(JSON.stringify(words));
  return new Set(copy.map((word) => word.text.replace(/\d+/g, (digits) => digits * 2))).size;
}

let total = 0;
for (const end = Date.now() + 3000; Date.now() < end; ) total += fibonacci(24) + churn();
console.log(total);
