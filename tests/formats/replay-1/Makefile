HOST = --target=x86_64-linux-gnu -ffreestanding
queue.o: queue.c
	$(CC) $(HOST) -Oz -c $< -o $@
%.lto: %.c
	$(CC) $(HOST) -Oz -flto -c $< -o $@
image: queue.lto start.lto
	$(CC) $(HOST) -Oz -flto -nostdlib -static -fuse-ld=lld $^ -o $@
work.o: work.c
	$(CC) $(HOST) -O2 -c $< -o $@
