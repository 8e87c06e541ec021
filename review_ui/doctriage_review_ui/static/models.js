// While a training run is under way the page follows it, unless someone is filling in a form.
setInterval(() => {
  if (!document.activeElement.matches("input")) location.reload();
}, 2000);
