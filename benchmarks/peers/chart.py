"""The comparison as an SVG bar chart. It brings its own background, so it reads on a light or a dark page."""

from html import escape

from benchmarks.peers.report import Results

_PANELS = [("seconds", "Seconds a conversation", 1), ("first_token_seconds", "Seconds to first token", 1)]
_PANELS += [("warm_cost", "Warm cost, millions", 1_000_000)]
_LABELS, _PANEL, _BAR, _ROW, _TOP = 160, 230, 170, 28, 76
_STYLE = """\
text{font:14px system-ui,sans-serif;fill:#1f2328}.page{fill:#fff}.peer{fill:#9aa4b0}.ours{fill:#0969da}\
.strong{font-weight:600}@media(prefers-color-scheme:dark){text{fill:#e6edf3}.page{fill:#0d1117}\
.peer{fill:#66707c}.ours{fill:#58a6ff}}"""


def chart(results: Results, title: str) -> str:
    order = sorted(results, key=lambda system: results[system]["seconds"])
    width, height = _LABELS + _PANEL * len(_PANELS), _TOP + _ROW * len(order) + 10
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" role="img">',
        f"<title>{escape(title)}</title><style>{_STYLE}</style>",
        f'<rect class="page" width="{width}" height="{height}" rx="8"/>',
        _text(16, 28, title, strong=True),
    ]
    rows = {system: _TOP + _ROW * place for place, system in enumerate(order)}
    parts += [_text(16, y + 14, system, system == "staffroom") for system, y in rows.items()]
    for place, (figure, heading, unit) in enumerate(_PANELS):
        x, most = _LABELS + _PANEL * place, max(found[figure] for found in results.values())
        parts.append(_text(x, _TOP - 14, heading))
        for system, y in rows.items():
            value, ours = results[system][figure], system == "staffroom"
            length = round(_BAR * value / most)
            parts.append(f'<rect class="{"ours" if ours else "peer"}" x="{x}" y="{y}" width="{length}" height="18"/>')
            parts.append(_text(x + length + 6, y + 14, f"{value / unit:.2f}", ours))
    return "\n".join([*parts, "</svg>\n"])


def _text(x: int, y: int, words: str, strong: bool = False) -> str:
    return f'<text x="{x}" y="{y}" class="{"strong" if strong else ""}">{escape(words)}</text>'
