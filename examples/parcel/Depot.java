import java.util.ArrayList;
import java.util.List;

public class Depot {
    private final List<String> parcels = new ArrayList<>();

    /**
     * Adds a parcel to the depot.
     */
    public void addParcel(String code) {
        parcels.add(code);
    }

    public boolean removeParcel(String code) {
        return parcels.remove(code);
    }

    public boolean isEmpty() {
        return parcels.isEmpty();
    }
}
