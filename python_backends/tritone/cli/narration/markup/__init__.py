"""HTML, which EPUB is made of and Markdown turns into.

`tree` parses it, and `page` finds its blocks, without what `silence` and `styles` say is not to be read.
"""
