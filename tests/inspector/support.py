"""Drives a window with posted events."""

import pygame


def post(window, kind, **fields):
    pygame.event.post(pygame.event.Event(kind, **fields))
    window.frame(0)


def hold(window, key):
    post(window, pygame.KEYDOWN, key=key, mod=0, unicode="")


def tap(window, key):
    hold(window, key)
    post(window, pygame.KEYUP, key=key, mod=0)


def click(window, widget):
    for kind in (pygame.MOUSEBUTTONDOWN, pygame.MOUSEBUTTONUP):
        post(window, kind, pos=widget.rect.center, button=1)
    window.frame(0)
    window.frame(0)


def slide(window, slider, value):
    import pygame_gui

    slider.set_current_value(value)
    post(window, pygame_gui.UI_HORIZONTAL_SLIDER_MOVED, ui_element=slider, value=value)
