//! Turns finished work into a wiki and skills, and recalls them.
