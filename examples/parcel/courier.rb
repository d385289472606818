class Courier
  def initialize(capacity)
    @capacity = capacity
    @parcels = []
  end

  def full?
    @parcels.size >= @capacity
  end

  def find_parcel(code)
    @parcels.find { |parcel| parcel.code == code }
  end
end
