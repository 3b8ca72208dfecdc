"""Records become one data frame (`runs`), then cells and standings, then tables, figures and the page."""
