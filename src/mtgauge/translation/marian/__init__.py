"""Training of Marian-architecture translation models, saved in the layout that `Seq2SeqTranslator` loads."""
