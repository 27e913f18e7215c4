"""One module a file format. Each has `read(request)`, which yields the file as `Table`s."""
