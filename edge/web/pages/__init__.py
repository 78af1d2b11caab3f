"""One file for each part of the console. A GET gives a page; a POST gives JSON, which console.js acts on."""
