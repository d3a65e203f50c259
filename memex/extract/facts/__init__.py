"""What a document says about itself: title, language, date and identifiers."""
