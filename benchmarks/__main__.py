"""`make bench`: lotwatch beside its peers in one run, on the same Kafka, data and cores."""

from benchmarks.rig import servers
from benchmarks.speed import files, interfaces, latency, products, scaling, throughput

if __name__ == "__main__":
    with servers() as rig:
        print("## Throughput\n")
        throughput.main(rig)
        print("\n## From publish to alert\n")
        latency.main(rig)
        print("\n## Products\n")
        products.main(rig)
        print("\n## Interfaces\n")
        interfaces.main(rig)
    print("\n## Files\n")
    files.main()
    print("\n## Ten times the size\n")
    scaling.main()
