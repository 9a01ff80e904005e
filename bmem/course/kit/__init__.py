"""What is made from the built book: plain notebooks, slides, a PDF and the course kit. Not public."""
