"""One module for each area. Importing it registers its pages."""
