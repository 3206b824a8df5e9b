"""The window for a running env: its world, its sensors' readings and the sensor editor."""

import functools
import statistics
from collections.abc import Mapping
from typing import Any

import pygame
import pygame_gui
from pygame_gui.elements import UIDropDownMenu

from sensorgym._base.arrays import Array
from sensorgym._base.text import printable
from sensorgym.inspector.base_session import BaseSession
from sensorgym.inspector.window import editor
from sensorgym.inspector.window.base import Window, open_display
from sensorgym.inspector.window.keyboard import Keyboard
from sensorgym.inspector.window.panels import Panels
from sensorgym.inspector.window.style import DIM, GAP, blit, draw_card, paragraph, text
from sensorgym.viewer.canvas import to_surface

_HEADER, _FOOTER = 38, 50  # the room above and below the world
_MIN_WORLD_WIDTH, _MIN_PANELS_WIDTH = 340, 400
_CHOOSER = 150  # the width of the menu of agents
_SHORTCUTS = "Space or P: pause    N: step    R: reset    Esc: close"


class LiveWindow(Window):
    """Shows a session.

    Args:
        session: What to show. It is reset first.
        episodes: When recording, how many episodes to finish before closing. Only keys play then.
    """

    def __init__(self, session: BaseSession, episodes: float | None = None) -> None:
        session.check_player("keyboard")
        open_display()
        self.session, self._episodes = session, episodes
        self.agent_menu: UIDropDownMenu | None = None  # the menu of agents, if there are several
        self._make_keyboard()
        if session.player not in self._players:
            raise ValueError(
                f"no keys are known for the action space {session.action_space}. "
                "Give the env a get_keys_to_action()."
            )
        session.reset()
        frame = session.close_up()  # An env that cannot render fails before a window opens.
        self._frame_size = (480, 480) if frame is None else (frame.shape[1], frame.shape[0])
        super().__init__(session.name, session.env.metadata.get("render_fps") or 30)
        self.editor = editor.Editor(session)
        self.paused = session.player == "keyboard"  # until the first key
        self.build()

    def lay_out(self, area: pygame.Rect) -> None:
        for i, player in enumerate(self._players):
            choose = functools.partial(self.choose, player)
            self.add_button(player.title(), choose, gap=6 if i else 30)
        self.choose(self.session.player)
        rest = area.width - editor.WIDTH - 2 * GAP
        # The world gets the width at which it fills the height, as far as the panels can spare it.
        width = self._frame_size[0] * (area.height - _HEADER - _FOOTER) // self._frame_size[1]
        width = max(min(width + 2 * GAP, rest - _MIN_PANELS_WIDTH), _MIN_WORLD_WIDTH)
        self._world = pygame.Rect(area.topleft, (width, area.height))
        side = pygame.Rect(area.right - editor.WIDTH, area.top, editor.WIDTH, area.height)
        middle = pygame.Rect(
            self._world.right + GAP, area.top, rest - self._world.width, area.height
        )
        self.editor.lay_out(side, self.manager)
        self._make_panels(middle)
        if agents := self.session.agents:
            # The menu's ids are numbers, so that an agent may have any name.
            options = [(printable(str(agent)), f"agent{i}") for i, agent in enumerate(agents)]
            chosen = options[agents.index(self.session.agent)]
            rect = pygame.Rect(self._world.right - GAP - _CHOOSER, area.top + 6, _CHOOSER, 26)
            self.agent_menu = UIDropDownMenu([*options], chosen, rect, self.manager)

    def show_agent(self, agent: Any) -> None:
        """Switch the panels, the editor and the keyboard to another agent."""
        session, before = self.session, self.session.own
        session.choose(agent)
        self._make_keyboard()
        if session.player not in self._players:
            session.player = self._players[-1]
        if session.own is not before:
            self.editor = editor.Editor(session)
        self.build()

    def choose(self, player: str) -> None:
        """Choose who plays, such as "keyboard" or "expert"."""
        self.session.player = player
        for name in self._players:
            button = self.buttons[name.title()]
            if name == player:
                button.select()
            else:
                button.unselect()

    def handle(self, event: pygame.Event) -> None:
        if self.editor.handle(event):
            self.needs_redraw = True
        elif (
            event.type == pygame_gui.UI_DROP_DOWN_MENU_CHANGED
            and event.ui_element is self.agent_menu
        ):
            number = int(event.selected_option_id.removeprefix("agent"))
            self.show_agent(self.session.agents[number])
        elif event.type == pygame.KEYUP:
            self.keyboard.release([pygame.key.name(event.key)])
        elif event.type == pygame.WINDOWFOCUSLOST:
            self.keyboard.release(self.keyboard.names)
        else:
            super().handle(event)

    def is_typing(self) -> bool:
        return bool(self.editor.entry.is_focused)

    def press(self, key: str) -> None:
        playing = self.session.player == "keyboard"
        if key in self.keyboard.names and (playing or key not in self._shortcuts):
            if not (playing and self.session.steps):  # In a pause, hold a key and press N.
                self.pause(False)
            self.choose("keyboard")
            self.keyboard.press(key)
        elif key == "tab" and (agents := self.session.agents):
            self.show_agent(agents[(agents.index(self.session.agent) + 1) % len(agents)])
        else:
            super().press(key)

    def pass_time(self, seconds: float) -> None:
        if self._shown_suite is not self.session.suite:
            offset = self.panels.offset
            self.panels.close()
            self._make_panels(self.panels.area)
            self.panels.scroll_to(offset)
        self.keyboard.pass_time(seconds)
        super().pass_time(seconds)

    def advance(self) -> bool:
        session = self.session
        if session.player != "keyboard" or not (session.done or session.can_act()):
            session.advance()
        elif not self.keyboard.is_ready():
            return False
        elif session.done:
            session.reset()
            self.keyboard.action()  # Discard the tap that began the episode.
        elif (action := self.keyboard.action()) is None or not session.allows(action):
            return False
        else:
            session.step(action)
        if self._episodes is not None and len(session.returns) >= self._episodes:
            self.quit()
        return True

    def restart(self) -> None:
        self.session.reset()

    def arrays(self) -> Mapping[str, Array]:
        return self.session.arrays()

    def status(self) -> str:
        session = self.session
        parts = [f"episode {session.episode}", f"step {session.steps}"]
        parts += [f"reward {session.reward:+.2f}", f"return {session.total:+.2f}"]
        if session.returns:
            parts.append(f"mean return {statistics.fmean(session.returns):+.2f}")
        return "     ".join(parts if self._episodes is None else ["recording", *parts])

    def draw(self, surface: pygame.Surface) -> None:
        area = self._world
        draw_card(surface, area)
        room = area.width - 2 * GAP - (_CHOOSER + GAP if self.agent_menu else 0)
        title = text(self.session.name, size=15, bold=True, max_width=room)
        end = blit(surface, title, midleft=(area.left + GAP, area.top + 19))
        if (note := self.session.note()) and (room := room - end.width - GAP) > 40:
            blit(
                surface, text(note, DIM, max_width=room), midleft=(end.right + GAP, end.centery + 1)
            )
        viewport = pygame.Rect(area.left + GAP, area.top + _HEADER, area.width - 2 * GAP, 0)
        viewport.height = area.bottom - _FOOTER - viewport.top
        frame = self.session.close_up()
        if frame is None:
            hint = "To see the world, make the env with render_mode='rgb_array'."
            blit(surface, text(hint, DIM, max_width=viewport.width), center=viewport.center)
        else:
            blit(surface, _scaled_to_fit(to_surface(frame), viewport), center=viewport.center)
        keys = f"Play with {self.keyboard.help}\n" if self.keyboard.names else ""
        tab = "    Tab: next agent" if self.agent_menu else ""
        help_image = paragraph(keys + _SHORTCUTS + tab, DIM, viewport.width)
        blit(surface, help_image, bottomleft=(viewport.left, area.bottom - 10))
        self.editor.draw(surface)

    def _make_keyboard(self) -> None:
        self.keyboard = Keyboard(self.session.action_space, self.session.keys())
        self._players = ["keyboard"] if self.keyboard.names else []
        if self._episodes is None:
            self._players += self.session.players

    def _make_panels(self, area: pygame.Rect) -> None:
        self._shown_suite = self.session.suite
        self.panels = Panels(self._shown_suite.specs, self.session.colors(), area, self.manager)


def _scaled_to_fit(picture: pygame.Surface, viewport: pygame.Rect) -> pygame.Surface:
    """Scale a picture to fit. One that nearly fills the viewport is left sharp and unscaled."""
    size = picture.get_rect().fit(viewport).size
    zoom = size[0] / picture.get_width()
    if 1 <= zoom < 1.25:
        return picture
    if zoom >= 2:
        return pygame.transform.scale(picture, size)
    return pygame.transform.smoothscale(picture.convert(), size)
