/* A program that plays the scene which its first argument names. A comment "at NAME" marks a line that a report must
 * name. */
#ifndef SH_TESTS_MISTAKES_SCENES_H
#define SH_TESTS_MISTAKES_SCENES_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct scene {
    const char *name;
    void (*play)(void);
} scene;

#define SCENE(name) \
    { #name, name }

#define EXPECT(condition) \
    ((condition) ? (void)0 : (void)(fprintf(stderr, "line %d: not %s\n", __LINE__, #condition), abort()))

static int me, size;

static inline void play(const scene *scenes, const char *name) {
    while (scenes->name && strcmp(scenes->name, name) != 0) scenes++;
    EXPECT(scenes->name);
    scenes->play();
}

/* Long enough for several searches for a deadlock to run their course. */
static inline void compute(void) { usleep(1500 * 1000); }

static inline void await_file(const char *name) {
    while (access(name, F_OK) != 0) usleep(10 * 1000);
}

static inline void make_file(const char *name) {
    FILE *file = fopen(name, "w");
    EXPECT(file && fclose(file) == 0);
}

#endif
