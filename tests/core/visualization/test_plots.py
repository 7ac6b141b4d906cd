from slickscope.core.visualization.plots import create_figure, render_png

# Matplotlib raises ValueError if it parses this as mathtext.
NAME = r"$\undefined$"


def test_render_png_treats_dollar_signs_as_text():
    figure, (axes,) = create_figure(1)
    axes.plot(range(3), label=NAME)
    axes.set_title(NAME)
    axes.set_xticks(range(3), [NAME] * 3)
    axes.annotate(NAME, (1, 1))
    figure.legend()
    assert render_png(figure).startswith(b"\x89PNG")
