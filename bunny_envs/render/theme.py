"""The colours of the table, for pictures and the web page alike."""

COLOURS = {
    "night": "#10261f",
    "felt": "#1d5c45",
    "mat": "#174b39",
    "slot": "#3b7a62",
    "chalk": "#f4f1e6",
    "faint": "#b4cfc2",
    "gold": "#ffcf4d",
    "paper": "#fffdf6",
    "ink": "#1f2428",
    "pencil": "#4c555c",
    "shade": "#c9c4b4",
    "back": "#2f4a86",
    "motif": "#9db4e8",
    "note": "#ffeeb0",
    # One for each `Tone`, dark enough to carry white text.
    "plain": "#4c555c",
    "red": "#b8322f",
    "orange": "#b4540f",
    "yellow": "#8a6d00",
    "green": "#2b7a34",
    "blue": "#1f66ad",
    "purple": "#7443a8",
}
