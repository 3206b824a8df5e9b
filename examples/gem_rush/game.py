"""Gem Rush, an ordinary pygame game: collect gems with the arrow keys, and dodge the red balls.

It knows nothing of sensors. train.py trains a bot for it, and bot.py lets that bot play.
"""

import random

import pygame

SCREEN = pygame.Rect(0, 0, 480, 360)
BORDERS = [(0, 0, 480, 10), (0, 350, 480, 10), (0, 0, 10, 360), (470, 0, 10, 360)]
BLOCKS = [(110, 90, 40, 40), (330, 90, 40, 40), (220, 230, 40, 40)]


class Disc(pygame.sprite.Sprite):
    def __init__(self, center, radius, velocity=(0, 0)):
        super().__init__()
        self.rect = pygame.Rect(0, 0, 2 * radius, 2 * radius)
        self.rect.center, self.radius, self.velocity = center, radius, list(velocity)

    def move(self, walls):
        """Move along each axis in turn, and bounce off a wall."""
        for axis, step in enumerate([(self.velocity[0], 0), (0, self.velocity[1])]):
            if self.rect.move(step).collidelist(walls) < 0:
                self.rect.move_ip(step)
            else:
                self.velocity[axis] *= -1


class Game:
    def __init__(self):
        self.walls = [pygame.Rect(wall) for wall in BORDERS + BLOCKS]
        self.random = random.Random()
        self.restart()

    def restart(self):
        self.player, self.score, self.frames, self.over = Disc(SCREEN.center, 9), 0, 0, False
        self.gems = pygame.sprite.Group(self.spawn(7) for _ in range(5))
        self.balls = pygame.sprite.Group(self.spawn(10, speeds=(-3, -2, 2, 3)) for _ in range(4))

    def spawn(self, radius, speeds=(0,)):
        """A disc at a free place, away from the player."""
        while True:
            center = self.random.randrange(SCREEN.width), self.random.randrange(SCREEN.height)
            disc = Disc(center, radius, self.random.choices(speeds, k=2))
            if disc.rect.collidelist([*self.walls, self.player.rect.inflate(140, 140)]) < 0:
                return disc

    def update(self, move):
        """One frame. For x and for y, the move is 0 to go back, 1 to stay and 2 to go on."""
        self.player.velocity = [5 * (int(way) - 1) for way in move]
        for disc in self.player, *self.balls:
            disc.move(self.walls)
        touches = pygame.sprite.collide_circle
        for _ in pygame.sprite.spritecollide(self.player, self.gems, True, touches):
            self.gems.add(self.spawn(7))
            self.score += 1
        self.over = bool(pygame.sprite.spritecollideany(self.player, self.balls, touches))
        self.frames += 1

    def draw(self, screen):
        screen.fill((24, 26, 38))
        for wall in self.walls:
            screen.fill("slategray", wall)
        for color, discs in ("gold", self.gems), ("tomato", self.balls), ("cyan", [self.player]):
            for disc in discs:
                pygame.draw.circle(screen, color, disc.rect.center, disc.radius)


def read_keys():
    keys = pygame.key.get_pressed()
    x = keys[pygame.K_RIGHT] - keys[pygame.K_LEFT]
    return 1 + x, 1 + keys[pygame.K_DOWN] - keys[pygame.K_UP]


def main():
    pygame.display.init()
    screen, clock, game = pygame.display.set_mode(SCREEN.size), pygame.time.Clock(), Game()
    while not any(event.type == pygame.QUIT for event in pygame.event.get()):
        move = read_keys()
        game.update(move)
        game.draw(screen)
        pygame.display.set_caption(f"Gem Rush: {game.score}")
        pygame.display.flip()
        if game.over:
            game.restart()
        clock.tick(30)


if __name__ == "__main__":
    main()
