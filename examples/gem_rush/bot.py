"""The main loop of game.py, with three added lines that let the bot play. Run train.py first."""

import pygame
from game import SCREEN, Game, read_keys

from sensorgym.deploy import Agent  # added


def main():
    pygame.display.init()
    screen, clock, game = pygame.display.set_mode(SCREEN.size), pygame.time.Clock(), Game()
    bot = Agent(__file__.removesuffix(".py") + ".onnx", env=game)  # added
    while not any(event.type == pygame.QUIT for event in pygame.event.get()):
        move = read_keys()
        move = bot.step() if game.frames else bot.reset()  # added
        game.update(move)
        game.draw(screen)
        pygame.display.set_caption(f"Gem Rush: {game.score}")
        pygame.display.flip()
        if game.over:
            game.restart()
        clock.tick(30)


if __name__ == "__main__":
    main()
