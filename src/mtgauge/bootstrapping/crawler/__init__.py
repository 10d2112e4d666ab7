"""Crawling monolingual text."""
