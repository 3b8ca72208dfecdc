"""Each kind of table makes a `Table` of plain text; `text` and `latex` write any of them."""
