/* Writes files through every stdio call and reads each back once, on one rank.
 * With _FORTIFY_SOURCE the same source reaches the __*_chk symbols. */
#define _GNU_SOURCE
#include "common.h"
#include <fcntl.h>
#include <stdarg.h>

static char data[10000];
static volatile size_t hundred = 100;
/* The compiler would turn calls with constant text into other calls. */
static const char *volatile text = "some text\n";

static void print_list(FILE *stream, const char *format, ...) {
    va_list list;
    va_start(list, format);
    vfprintf(stream, format, list);
    va_end(list);
}

static void blocks(void) {
    FILE *stream = fopen("blocks", "w+");
    for (int block = 0; block < 7; block++) CHECK(fwrite(data, 8, 1000, stream) == 1000);
    CHECK(fflush(stream) == 0);
    rewind(stream);
    while (fread(data, 4, 10 * hundred, stream) > 0) {
    }
    fclose(stream);
}

static void lines(void) {
    FILE *stream = fopen("lines", "w");
    for (int line = 0; line < 3; line++) CHECK(fputs(text, stream) >= 0);
    CHECK(fputc('a', stream) == 'a' && putc('b', stream) == 'b' && fputs_unlocked(text, stream) >= 0);
    CHECK(fgetc(stream) == EOF);
    stream = freopen("lines", "r", stream);
    char *line = NULL;
    size_t size = 0;
    CHECK(fgets(data, (int)hundred, stream) && getline(&line, &size, stream) == 10);
    CHECK(getdelim(&line, &size, '\n', stream) == 10 && ungetc(fgetc(stream), stream) == 'a');
    while (getc(stream) != EOF) {
    }
    CHECK(!fgets(data, (int)hundred, stream) && getline(&line, &size, stream) == -1);
    free(line);
    fclose(stream);
}

/* More integers and reals than there are registers for. */
static void formatted(void) {
    FILE *stream = fopen("formatted", "w");
    for (int row = 0; row < 500; row++) {
        const char *format = "%d %d %d %d %d %d %d %g %g %g %g %g %g %g %g %g %Lg\n";
        fprintf(stream, format, row, 2, 3, 4, 5, 6, 7, .5, 1.5, 2.5, 3.5, 4.5, 5.5, 6.5, 7.5, 8.5, 9.5L); /* @fprintf */
    }
    print_list(stream, "%d\n", 42);
    fflush(stream);
    dprintf(fileno(stream), "%d\n", 43);
    fclose(stream);

    stream = fopen("formatted", "r");
    double sum = 0, number;
    while (fscanf(stream, "%lf", &number) == 1) sum += number; /* @fscanf */
    CHECK(sum == 499 * 500 / 2 + 500 * (27 + 50) + 42 + 43);
    fclose(stream);
}

/* One call takes many buffers that are all alike, and the next runs into the end of the file. */
static void long_lines(void) {
    FILE *stream = fopen("long", "w");
    for (int byte = 0; byte < 40000; byte++) fputc(byte == 20001 ? '\n' : "0 "[byte % 2], stream);
    stream = freopen("long", "r", stream);
    int first;
    CHECK(fscanf(stream, "%d", &first) == 1 && fscanf(stream, "%*[^\n]") == 0 && ftell(stream) == 20001);
    CHECK(fscanf(stream, " %*[^\n]") == 0 && ftell(stream) == 40000);
    fclose(stream);
}

static void in_memory(void) {
    char *buffer;
    size_t size;
    FILE *stream = open_memstream(&buffer, &size);
    CHECK(fprintf(stream, "%d", 12345) == 5 && fclose(stream) == 0 && size == 5);
    stream = fmemopen(buffer, size, "r");
    CHECK(fread(data, 1, 5, stream) == 5 && fclose(stream) == 0);
    free(buffer);
}

static void redirected(void) {
    int number = 0;
    CHECK(freopen("standard", "w", stdout) != NULL);
    CHECK(printf("%d ", 1234) == 5 && puts(text) >= 0 && putchar('x') == 'x' && fflush(stdout) == 0);
    CHECK(freopen("standard", "r", stdin) != NULL && scanf("%d", &number) == 1 && number == 1234);
    while (getchar() != EOF) {
    }
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    puts("to the launcher, which is no file");
    blocks();
    lines();
    formatted();
    long_lines();
    in_memory();
    redirected();
    MPI_Finalize();
    return 0;
}
